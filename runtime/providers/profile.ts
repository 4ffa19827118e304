// A sandbox profile and its strict decoder. No message quotes a value, which may be a misplaced secret.
import { Type } from "@sinclair/typebox";
import type { FieldError } from "../protocol/errors.ts";
import { OneOf, Strict } from "../protocol/schema.ts";
import { invalid } from "../protocol/validate.ts";
import { daytonaUrlProblem, hostnameProblem, httpsUrlProblem, imageProblem, snapshotProblem } from "./address-rules.ts";
import { below, isRecord, objectErrors } from "./fields.ts";
import { templateProblem } from "./secrets.ts";

const Positive = Type.Integer({ minimum: 1, maximum: 2 ** 31 - 1, expected: "a positive integer, without quotes" });
const Text = Type.String({ maxLength: 2048, expected: "text" });

export const InstanceClass = OneOf("standard", "basic");
export type InstanceClass = typeof InstanceClass.static;

const CloudflareConfig = Strict({ instance_class: InstanceClass });
export type CloudflareConfig = typeof CloudflareConfig.static;

const DaytonaConfig = Strict({
  api_url: Text,
  cpu: Positive,
  memory_gb: Positive,
  disk_gb: Positive,
  auto_stop_minutes: Positive,
  snapshot: Type.Optional(Text),
  image: Type.Optional(Text),
  network_allow_list: Type.Optional(Type.Array(Text, { maxItems: 256, expected: "a list of up to 256 hostnames" })),
});
export type DaytonaConfig = typeof DaytonaConfig.static;

const ExternalConfig = Strict({
  base_url: Text,
  auth_header_template: Text,
  timeout_minutes: Positive,
  credential_mode: Type.Optional(OneOf("INLINE", "OUTBOUND")),
});
export type ExternalConfig = typeof ExternalConfig.static;

export type SandboxProfile =
  | { provider: "CLOUDFLARE_CONTAINER"; config: CloudflareConfig }
  | { provider: "DAYTONA"; config: DaytonaConfig }
  | { provider: "EXTERNAL_RUNTIME"; config: ExternalConfig };
export type ProviderName = SandboxProfile["provider"];

const CONFIGS = { CLOUDFLARE_CONTAINER: CloudflareConfig, DAYTONA: DaytonaConfig, EXTERNAL_RUNTIME: ExternalConfig };

const Envelope = Strict({
  provider: OneOf("CLOUDFLARE_CONTAINER", "DAYTONA", "EXTERNAL_RUNTIME"),
  config: Type.Object({}, { expected: "a mapping of fields" }),
});

/** Checks beyond the schema for a string field, or for each string of a list. */
const TEXT_RULES: Record<string, (text: string) => string | undefined> = {
  api_url: daytonaUrlProblem,
  snapshot: snapshotProblem,
  image: imageProblem,
  network_allow_list: hostnameProblem,
  base_url: httpsUrlProblem,
  auth_header_template: templateProblem,
};

/** Every bad field of a profile, by JSON pointer. */
export function profileErrors(value: unknown): FieldError[] {
  const errors = objectErrors(Envelope, value);
  if (!isRecord(value) || !isRecord(value.config) || errors.some(({ path }) => path === "/provider")) return errors;
  const provider = Object.keys(CONFIGS).find((name): name is ProviderName => name === value.provider);
  return provider ? [...errors, ...below("/config", configErrors(provider, value.config))] : errors;
}

function configErrors(provider: ProviderName, config: Record<string, unknown>): FieldError[] {
  const errors = objectErrors(CONFIGS[provider], config);
  const key = provider === "DAYTONA" && errors.find(({ path }) => path === "/api_key");
  if (key) key.message = "is not a known field: the key is the secret DAYTONA_API_KEY, and is never in a profile";
  for (const [field, rule] of Object.entries(TEXT_RULES)) {
    if (errors.some(({ path }) => path === `/${field}`)) continue;
    const value = config[field];
    for (const [index, text] of [value].flat().entries()) {
      const message = typeof text === "string" && rule(text);
      if (message) errors.push({ path: Array.isArray(value) ? `/${field}/${index}` : `/${field}`, message });
    }
  }
  return errors;
}

/** Returns `value` unchanged if it is a profile. Otherwise throws `invalid_profile`, with each bad field in `errors`. */
export function decodeProfile(value: unknown): SandboxProfile {
  const errors = profileErrors(value);
  if (errors.length > 0) throw invalid("The sandbox profile", errors, "invalid_profile");
  return value as SandboxProfile;
}
