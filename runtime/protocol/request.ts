// The schema of a run request. request-rules.ts has the checks that a schema can't express.

import { type TRecord, type TSchema, type TString, Type } from "@sinclair/typebox";
import { AGENT_OPTIONS } from "./agent-options.ts";
import { AGENT_KINDS } from "./agents.ts";
import { CheckRequests } from "./checks.ts";
import { DATABASE_NAME, DATABASE_NAME_RULE } from "./databases.ts";
import { FromRequest } from "./from.ts";
import { CacheRequest, FileRequests, REPOSITORY_PARTS } from "./inputs.ts";
import { Labels } from "./labels.ts";
import { Limits } from "./limits.ts";
import { Argv, OneOf, Path, RunId, Sha256, Strict, Text, VariableName } from "./schema.ts";

export const DEFAULT_TIMEOUT_SECONDS = 1800;
export const DEFAULT_OUTPUT_BYTES = 16 * 1024 * 1024;
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;
export const DEFAULT_SAMPLES = 5;
export const MAX_SAMPLES = 1000;
const MAX_OTHER_DATABASES = 32;
export const DEFAULT_DATABASE_ENV = "DATABASE_URL";

export { RunId };

const Ref = Type.String({ minLength: 1, maxLength: 1024 });
const Hosts = Type.Array(Type.String({ minLength: 1, maxLength: 255 }), { maxItems: 256 });

function ByVariable<T extends TSchema>(value: T, description: string): TRecord<TString, T> {
  const options = { additionalProperties: false, maxProperties: 1024, keys: "a variable name", description };
  return Type.Record(VariableName, value, options);
}

export const AgentRequest = Strict({
  name: OneOf(...AGENT_KINDS),
  prompt: Type.String({ minLength: 1 }),
  model: Type.Optional(Type.String({ pattern: "^[A-Za-z0-9][!-~]{0,255}$", expected: "a model name" })),
  base_url: Type.Optional(Type.String({ maxLength: 2048 })),
  output_schema: Type.Optional(Type.Record(Type.String(), Type.Unknown(), { description: "A JSON Schema" })),
  ...AGENT_OPTIONS,
});
export type AgentRequest = typeof AgentRequest.static;

export const RepositoryRequest = Strict(
  {
    url: Type.Optional(Type.String({ maxLength: 2048, description: "http or https" })),
    bundle: Type.Optional(Sha256),
    ref: Type.Optional(Ref),
    extra_refs: Type.Optional(Type.Array(Ref, { maxItems: 64, description: "Appear as origin/*" })),
    ...REPOSITORY_PARTS,
    token: Type.Optional(
      Type.String({ pattern: "^[!-~]+$", maxLength: 8192, expected: "a token without spaces or control characters" }),
    ),
  },
  { description: "Exactly one of url and bundle" },
);
export type RepositoryRequest = typeof RepositoryRequest.static;

export const UrlFormat = OneOf("path", "file-url", "directory", "sqlite-url", "sqlite3-url");
export type UrlFormat = typeof UrlFormat.static;

export const DatabaseRequest = Strict(
  {
    blob: Type.Optional(Sha256),
    path: Type.Optional(Path),
    file: Type.Optional(
      Type.String({ ...Path, description: "Where a blob's fork goes in the run's folder for databases" }),
    ),
    env: Type.Optional(VariableName),
    aliases: Type.Optional(Type.Array(VariableName, { maxItems: 64, description: "More variables with env's value" })),
    format: Type.Optional(UrlFormat),
  },
  { description: "Exactly one of blob and path" },
);
export type DatabaseRequest = typeof DatabaseRequest.static;

const OtherDatabases = Type.Record(Type.String({ pattern: DATABASE_NAME.source }), DatabaseRequest, {
  additionalProperties: false,
  maxProperties: MAX_OTHER_DATABASES,
  keys: DATABASE_NAME_RULE,
  description: "More databases, by name. They have no variable unless env names one",
});

export const EgressForward = Strict(
  {
    env: VariableName,
    host: Type.String({ minLength: 1, maxLength: 255 }),
    port: Type.Integer({ minimum: 1, maximum: 65_535 }),
  },
  { description: "The variable env gets a port of 127.0.0.1 that leads to this TCP service" },
);
export type EgressForward = typeof EgressForward.static;

export const EgressPolicy = Strict({
  tier: OneOf("none", "allowlist", "open"),
  allow: Type.Optional(Hosts),
  forwards: Type.Optional(Type.Array(EgressForward, { maxItems: 16 })),
});
export type EgressPolicy = typeof EgressPolicy.static;

export const RunRequest = Strict(
  {
    id: Type.Optional(RunId),
    labels: Type.Optional(Labels),
    queue_seconds: Type.Optional(
      Type.Number({ minimum: 0, maximum: 86_400, description: "How long to wait for a slot, in place of a 429" }),
    ),
    command: Type.Optional(Argv),
    agent: Type.Optional(AgentRequest),
    from: Type.Optional(FromRequest),
    repository: Type.Optional(RepositoryRequest),
    database: Type.Optional(DatabaseRequest),
    databases: Type.Optional(OtherDatabases),
    working_directory: Type.Optional(Path),
    setup: Type.Optional(Type.Array(Argv, { maxItems: 64 })),
    setup_secrets: Type.Optional(Type.Array(VariableName, { maxItems: 1024 })),
    setup_only_secrets: Type.Optional(
      Type.Array(VariableName, { maxItems: 1024, description: "Names of secrets that only setup gets" }),
    ),
    setup_egress: Type.Optional(EgressPolicy),
    cache: Type.Optional(CacheRequest),
    files: Type.Optional(FileRequests),
    checks: Type.Optional(CheckRequests),
    env: Type.Optional(ByVariable(Text, "Added to a clean environment")),
    variables: Type.Optional(
      ByVariable(Text, "Like env, with the placeholders PORT, SANDBOX_ID and DB_PATH filled in"),
    ),
    stdin: Type.Optional(Type.String()),
    secrets: Type.Optional(ByVariable(Text, "Like env, but never stored, and masked wherever they appear")),
    credential_mode: Type.Optional(OneOf("INLINE", "OUTBOUND")),
    secret_hosts: Type.Optional(ByVariable(Hosts, "Where each secret may be sent, with OUTBOUND")),
    egress: Type.Optional(EgressPolicy),
    timeout_seconds: Type.Optional(Type.Number({ exclusiveMinimum: 0 })),
    limits: Type.Optional(Limits),
    max_output_bytes: Type.Optional(Type.Integer({ minimum: 0, maximum: MAX_OUTPUT_BYTES })),
    samples: Type.Optional(Type.Integer({ minimum: 0, maximum: MAX_SAMPLES })),
    outputs: Type.Optional(Type.Array(Path, { maxItems: 64, description: "Globs of worktree files to keep" })),
  },
  { description: "Exactly one of command and agent" },
);
export type RunRequest = typeof RunRequest.static;
