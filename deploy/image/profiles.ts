// Reads profiles/*.yml, for the image's build and for its test.
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { Type } from "@sinclair/typebox";
import { parse } from "yaml";
import { TasukuError } from "../../runtime/protocol/errors.ts";
import { Strict } from "../../runtime/protocol/schema.ts";
import { decode } from "../../runtime/protocol/validate.ts";

export const PROFILE_FOLDER = join(import.meta.dir, "..", "..", "profiles");

const Name = Type.String({ pattern: "^[a-z0-9][a-z0-9+._-]*$", expected: "a name without spaces" });
const Pinned = Type.String({
  pattern: "^(@[a-z0-9._-]+/)?[a-z0-9][a-z0-9._-]*@\\d+\\.\\d+\\.\\d+$",
  expected: "a package with its exact version, such as yarn@1.22.22",
});

const Profile = Strict({
  extends: Type.Optional(Name),
  apt: Type.Optional(Type.Array(Name)),
  npm: Type.Optional(Type.Array(Pinned)),
  claude_code: Type.Optional(Pinned),
  holds: Type.Array(Type.String({ pattern: "^\\S.*$", expected: "a command on one line" })),
  lacks: Type.Optional(Type.Array(Name)),
});
export type Profile = typeof Profile.static;

export interface Contents {
  /** Shell commands that succeed. */
  holds: string[];
  /** Programs that are not on PATH. */
  lacks: string[];
}

export function profileNames(folder = PROFILE_FOLDER): string[] {
  return readdirSync(folder)
    .filter((file) => file.endsWith(".yml"))
    .map((file) => basename(file, ".yml"))
    .sort();
}

export function readProfile(name: string, folder = PROFILE_FOLDER): Profile {
  const names = profileNames(folder);
  if (!names.includes(name)) {
    const message = `"${name}" is not a toolchain profile. Choose one of: ${names.join(", ")}.`;
    throw new TasukuError("unknown_profile", message, { kind: "usage" });
  }
  return decode(Profile, parse(readFileSync(join(folder, `${name}.yml`), "utf8")), `profiles/${name}.yml`);
}

/** A profile inherits `holds` from the one that it extends, but not `lacks`. */
export function profileContents(name: string, withClaudeCode: boolean): Contents {
  const profile = readProfile(name);
  const { holds, lacks = [] } = profile;
  if (profile.extends === undefined) {
    return withClaudeCode ? { holds: [...holds, "claude --version"], lacks } : { holds, lacks: [...lacks, "claude"] };
  }
  const inherited = profileContents(profile.extends, withClaudeCode).holds;
  return { holds: [...inherited, ...holds], lacks: withClaudeCode ? lacks : [...lacks, "claude"] };
}
