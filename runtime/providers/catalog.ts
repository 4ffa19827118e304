// A catalog: named sandbox profiles, and which is the default. For statebox it is the user's
// statebox/providers.yml.

import { Type } from "@sinclair/typebox";
import type { FieldError } from "../protocol/errors.ts";
import { pointer } from "../protocol/pointer.ts";
import { Strict } from "../protocol/schema.ts";
import { invalid } from "../protocol/validate.ts";
import { VERSION } from "../protocol/version.ts";
import { below, isRecord, objectErrors } from "./fields.ts";
import { profileErrors, type SandboxProfile } from "./profile.ts";

export interface ProfileCatalog {
  version: 1;
  default?: string | null;
  profiles: Record<string, SandboxProfile>;
}

const MAX_PROFILES = 256;
const PROFILE_NAME = /^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$/;

const Envelope = Strict({
  version: Type.Literal(1, { expected: "1" }),
  default: Type.Optional(Type.Union([Type.String(), Type.Null()], { expected: "the name of a profile" })),
  profiles: Type.Object({}, { maxProperties: MAX_PROFILES, expected: `a mapping of up to ${MAX_PROFILES} profiles` }),
});

/** Whether a document is meant as a catalog rather than as a single profile, valid or not. */
export function looksLikeCatalog(value: unknown): boolean {
  return isRecord(value) && !("provider" in value) && ("profiles" in value || "version" in value);
}

function catalogErrors(value: unknown): FieldError[] {
  // For a newer format, report only the version. Errors about its unknown fields would hide the
  // real cause.
  if (isRecord(value) && Number.isInteger(value.version) && Number(value.version) > 1) {
    const message = `is newer than this release (${VERSION}) reads, which is 1: upgrade tasuku-runtime`;
    return [{ path: "/version", message }];
  }
  const errors = objectErrors(Envelope, value);
  if (!isRecord(value) || !isRecord(value.profiles) || errors.some(({ path }) => path === "/profiles")) return errors;
  for (const [name, profile] of Object.entries(value.profiles)) {
    const path = `/profiles${pointer(name)}`;
    if (PROFILE_NAME.test(name)) errors.push(...below(path, profileErrors(profile)));
    else errors.push({ path, message: "must be named with up to 64 letters, digits, dots, dashes and underscores" });
  }
  if (typeof value.default === "string" && !Object.hasOwn(value.profiles, value.default)) {
    errors.push({ path: "/default", message: "names no entry of profiles" });
  }
  return errors;
}

/** Returns `value` unchanged if it is a catalog. Otherwise throws `invalid_profile`, with each bad field in `errors`. */
export function decodeCatalog(value: unknown): ProfileCatalog {
  const errors = catalogErrors(value);
  if (errors.length > 0) throw invalid("The list of sandbox profiles", errors, "invalid_profile");
  return value as ProfileCatalog;
}
