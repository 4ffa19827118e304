// runtime/protocol/diff.ts
import { Type as Type2 } from "@sinclair/typebox";

// runtime/protocol/databases.ts
var MAIN_DATABASE = "main";
var DATABASE_NAME = /^[A-Za-z][A-Za-z0-9_-]{0,31}$/;
var DATABASE_NAME_RULE = "up to 32 letters, digits, dashes and underscores, starting with a letter";
function databaseArtifact(name) {
  return name === MAIN_DATABASE ? "sandbox.db" : `sandbox.${name}.db`;
}
function isDatabaseArtifact(artifact) {
  const name = /^sandbox\.(.+)\.db$/.exec(artifact)?.[1] ?? MAIN_DATABASE;
  return DATABASE_NAME.test(name) && artifact === databaseArtifact(name);
}

// runtime/protocol/schema.ts
import { Type } from "@sinclair/typebox";
function Strict(properties, options = {}) {
  return Type.Object(properties, { ...options, additionalProperties: false });
}
function OneOf(...values) {
  return Type.Union(values.map((value) => Type.Literal(value)));
}
function Nullable(schema) {
  return Type.Union([schema, Type.Null()]);
}
var Count = Type.Integer({ minimum: 0 });
var Sha256 = Type.String({ pattern: "^[0-9a-f]{64}$", expected: "a SHA-256 digest in lower-case hex" });
var VariableName = Type.String({
  pattern: "^[A-Za-z_][A-Za-z0-9_]*$",
  maxLength: 256,
  expected: "a variable name"
});
var RunId = Type.String({
  pattern: "^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$",
  expected: "up to 64 letters, digits, dashes and underscores, starting with a letter or digit"
});
var CodeField = Type.Unsafe(Type.String());
var Warning = Type.Object({ code: CodeField, message: Type.String() });
var Text = Type.String({ pattern: "^[^\\u0000]*$", expected: "text without a NUL character" });
var Argv = Type.Array(Text, { minItems: 1, maxItems: 4096 });
var Path = Type.String({ minLength: 1, maxLength: 1024 });

// runtime/protocol/diff.ts
var CellValue = Type2.Union([
  Type2.Null(),
  Type2.Number(),
  Type2.String(),
  Type2.Object({ integer: Type2.String() }, { description: "An integer past 2^53, as digits" }),
  Type2.Object({ real: Type2.String() }, { description: "A real that a JSON number would misstate: an infinity, or 1.0 where the other side holds 1" }),
  Type2.Object({ blob: Type2.String(), bytes: Count }, { description: "A blob's leading bytes in hex, and its length" }),
  Type2.Object({ text: Type2.String(), bytes: Count, truncated: Type2.Literal(true) }, { description: "The start of a long text, and its whole length" })
]);
var Row = Type2.Record(Type2.String(), CellValue);
var RowSample = Type2.Object({
  op: OneOf("insert", "update", "delete"),
  key: Row,
  before: Nullable(Row),
  after: Nullable(Row)
});
var Hunk = Type2.Object({
  offset: Type2.Integer({ minimum: 0, description: "Where `lead` starts in the earlier value" }),
  lead: Type2.String(),
  removed: Type2.String(),
  added: Type2.String(),
  trail: Type2.String(),
  next: OneOf("end", "same", "changed")
});
var Excerpt = Type2.Object({
  type: OneOf("text", "blob"),
  lengths: Type2.Array(Count, { description: "Before and after" }),
  hunks: Type2.Array(Hunk),
  more: Type2.Integer({ minimum: 0, description: "Changed parts that are left out" })
}, { description: "The changed parts of a long value. A text is counted in UTF-16 units; a blob in bytes, and is hex" });
var RowContext = Type2.Object({
  unchanged: Row,
  excerpts: Type2.Optional(Type2.Record(Type2.String(), Excerpt))
});
var TableChange = Type2.Object({
  name: Type2.String(),
  rows_before: Count,
  rows_after: Count,
  inserted: Count,
  updated: Count,
  deleted: Count,
  samples: Type2.Array(RowSample)
});
var SchemaChange = Type2.Object({
  type: OneOf("table", "index", "view", "trigger", "pragma"),
  name: Type2.String(),
  change: OneOf("created", "altered", "dropped"),
  before: Nullable(Type2.String()),
  after: Nullable(Type2.String())
});
var FileChange = Type2.Object({
  path: Type2.String(),
  status: OneOf("added", "modified", "deleted", "renamed"),
  additions: Count,
  deletions: Count,
  old_path: Type2.Optional(Type2.String({ description: "Where a renamed file was" })),
  binary: Type2.Optional(Type2.Boolean())
});
var Loss = Type2.Object({
  kind: Type2.String({ description: "Such as table_dropped, rows_deleted, column_dropped or values_overwritten" }),
  table: Type2.String({ description: "Its name before the change" }),
  column: Type2.Optional(Type2.String({ description: "Its name before the change" })),
  count: Type2.Integer({ minimum: 0, description: "Of rows, or of the column's values" }),
  message: Type2.String({ description: "A clause without a full stop" }),
  certain: Type2.Boolean({ description: "Whether promote refuses a migration that does this, or only warns" })
});
var Rename = Type2.Object({
  kind: OneOf("table", "column"),
  table: Type2.String({ description: "The table's name before the change" }),
  from: Type2.String(),
  to: Type2.String()
});
var RenamedRows = Type2.Object({ old_name: Type2.String(), ...TableChange.properties });
var UNJUDGED = "Absent if the database was not compared, or the diff was stored by an earlier release";
var DatabaseChange = Type2.Object({
  schema: Type2.Array(SchemaChange),
  tables: Type2.Array(TableChange),
  renames: Type2.Optional(Type2.Array(Rename, { description: UNJUDGED })),
  losses: Type2.Optional(Type2.Array(Loss, { description: UNJUDGED })),
  renamed_rows: Type2.Optional(Type2.Array(RenamedRows, { description: "Each table in `renames`, with the rows that changed besides" })),
  row_context: Type2.Optional(Type2.Array(Type2.Object({ table: Type2.String(), samples: Type2.Array(Nullable(RowContext)) }), {
    description: "For each sample of a table that has updates; in `renamed_rows`, if the table is there"
  })),
  compared: Type2.Optional(Type2.Literal(false, { description: "Present if the database could not be compared" }))
});
var OtherDatabases = Type2.Record(Type2.String(), DatabaseChange, {
  description: "Each database besides the main one, changed or not; absent when there is none"
});
var Diff = Type2.Object({
  id: Type2.String(),
  state: Type2.String(),
  live: Type2.Boolean(),
  range: Type2.Optional(Type2.Object({ from: Type2.String(), to: Type2.String() }, { description: "Only in a diff between two points" })),
  against: Type2.Optional(Type2.String({ description: "Only in a diff against another sandbox: that one" })),
  files: Type2.Array(FileChange),
  ...DatabaseChange.properties,
  databases: Type2.Optional(OtherDatabases),
  warnings: Type2.Optional(Type2.Array(Warning, { description: "What could not be compared; absent when all was" }))
});
var Summary = Type2.Object({
  version: Type2.Literal(1),
  files: Type2.Object({ changed: Count, added: Count, modified: Count, deleted: Count, renamed: Count }),
  lines: Type2.Object({ additions: Count, deletions: Count }),
  schema: Type2.Object({ changed: Count, created: Count, altered: Count, dropped: Count }),
  rows: Type2.Object({ tables: Count, inserted: Count, updated: Count, deleted: Count }),
  not_compared: Type2.Optional(Type2.Array(Type2.String(), { description: "Databases that the counts leave out" }))
});

// runtime/protocol/errors.ts
var HTTP_STATUS = {
  invalid_json: 400,
  invalid_range: 400,
  incomplete_body: 400,
  unauthorized: 401,
  not_found: 404,
  run_not_found: 404,
  blob_not_found: 404,
  artifact_not_found: 404,
  artifact_withheld: 403,
  run_file_not_found: 404,
  run_file_not_readable: 403,
  run_not_running: 409,
  method_not_allowed: 405,
  id_conflict: 409,
  instance_changed: 409,
  range_conflict: 409,
  diff_unavailable: 409,
  too_large: 413,
  invalid_request: 422,
  digest_mismatch: 422,
  unknown_blob: 422,
  unknown_run: 422,
  run_not_continuable: 422,
  egress_not_enforceable: 422,
  at_capacity: 429,
  internal_error: 500,
  draining: 503,
  disk_full: 507
};

class TasukuError2 extends Error {
  name = "TasukuError";
  code;
  status;
  kind;
  hint;
  errors;
  retryAfterSeconds;
  constructor(code, message, details = {}) {
    super(message, details.cause === undefined ? undefined : { cause: details.cause });
    this.code = code;
    this.status = details.status ?? HTTP_STATUS[code] ?? 500;
    this.kind = details.kind ?? "failed";
    this.hint = details.hint;
    this.errors = details.errors;
    this.retryAfterSeconds = details.retryAfterSeconds;
  }
  toResponse() {
    const headers = new Headers({ "content-type": "application/problem+json" });
    if (this.retryAfterSeconds !== undefined)
      headers.set("retry-after", String(this.retryAfterSeconds));
    if (this.status === 401)
      headers.set("www-authenticate", "Bearer");
    const words = this.code.replaceAll("_", " ");
    const problem = {
      status: this.status,
      code: this.code,
      title: words.charAt(0).toUpperCase() + words.slice(1),
      detail: this.hint ? `${this.message} ${this.hint}` : this.message,
      errors: this.errors
    };
    return new Response(JSON.stringify(problem), { status: this.status, headers });
  }
}
function errorCode(error) {
  const code = typeof error === "object" && error !== null && "code" in error ? error.code : undefined;
  return typeof code === "string" ? code : undefined;
}
function errorMessage(error) {
  return error instanceof Error ? error.message : String(error);
}
var DISK_FULL_CODES = new Set(["ENOSPC", "EDQUOT", "SQLITE_FULL"]);

// runtime/protocol/event-stream.ts
import { createParser } from "eventsource-parser";

// runtime/protocol/events.ts
import { Type as Type11 } from "@sinclair/typebox";

// runtime/protocol/checks.ts
import { Type as Type3 } from "@sinclair/typebox";
var CheckRequest = Strict({
  name: Type3.String({
    pattern: "^[^\\u0000-\\u001f\\u007f]{1,64}$",
    expected: "1 to 64 characters, with no control character"
  }),
  command: Argv
});
var CheckRequests = Type3.Array(CheckRequest, {
  maxItems: 16,
  description: "Run in order after the command, without its secrets. What they write is in no diff"
});
var CheckResult = Type3.Object({
  name: Type3.String(),
  exit_code: Nullable(Type3.Integer({ description: "Null if the check did not run to an exit of its own" })),
  passed: Type3.Boolean(),
  tail: Type3.String({ description: "The last 16 KiB of its stdout and stderr together" })
});

// runtime/protocol/run.ts
import { Type as Type10 } from "@sinclair/typebox";

// runtime/protocol/limits.ts
import { Type as Type4 } from "@sinclair/typebox";
var Bytes = (description) => Type4.Optional(Type4.Integer({ minimum: 1, maximum: Number.MAX_SAFE_INTEGER, description }));
var Limits = Strict({
  memory_bytes: Bytes("For all of the run's processes together. Past it, the run fails with out_of_memory"),
  disk_bytes: Bytes("For all of its folders, with the checkout and databases. Past it, the run fails with disk_limit")
}, { description: "The server's settings give the defaults and the ceilings" });
var RunUsage = Type4.Object({ cpu_ms: Nullable(Count), peak_memory_bytes: Nullable(Count), peak_disk_bytes: Count }, { description: "Of setup, command and checks, once the run has finished. Null is what the host can't measure" });

// runtime/protocol/request.ts
import { Type as Type9 } from "@sinclair/typebox";

// runtime/protocol/agent-options.ts
import { Type as Type5 } from "@sinclair/typebox";
var Budget = (description) => Type5.Integer({ minimum: 1, maximum: Number.MAX_SAFE_INTEGER, description });
var McpServer = Strict({
  type: Type5.Optional(OneOf("stdio", "http")),
  command: Type5.Optional(Type5.String({ ...Text, minLength: 1 })),
  args: Type5.Optional(Type5.Array(Text, { maxItems: 256 })),
  env: Type5.Optional(Type5.Record(VariableName, Text, { additionalProperties: false, keys: "a variable name" })),
  url: Type5.Optional(Type5.String({ maxLength: 2048 })),
  bearer_token_env: Type5.Optional(Type5.String({ ...VariableName, description: "The entry of secrets to send to url as a bearer token" }))
}, { description: "Exactly one of command and url" });
var AGENT_OPTIONS = {
  command: Type5.Optional(Type5.Array(Text, {
    minItems: 1,
    maxItems: 4096,
    description: "For acp: the program that speaks the protocol on stdio"
  })),
  keep_session: Type5.Optional(Type5.Boolean({ description: "Keeps the conversation as the artifact session.jsonl" })),
  resume: Type5.Optional(Type5.Boolean({ description: "Goes on with the conversation that `from` names" })),
  max_turns: Type5.Optional(Budget("The most replies of the model")),
  max_tokens: Type5.Optional(Budget("The most input and output tokens together, cached ones included")),
  mcp_servers: Type5.Optional(Type5.Record(Type5.String({ pattern: "^[A-Za-z][A-Za-z0-9_-]{0,31}$" }), McpServer, {
    additionalProperties: false,
    maxProperties: 32,
    keys: "up to 32 letters, digits, dashes and underscores, starting with a letter"
  })),
  instructions: Type5.Optional(Type5.Boolean({ description: "False keeps the repository's CLAUDE.md and AGENTS.md from the agent" }))
};

// runtime/protocol/agents.ts
var AGENT_NAMES = ["claude", "codex"];
var AGENT_KINDS = [...AGENT_NAMES, "acp"];
var MODEL_APIS = {
  claude: {
    defaultUrl: "https://api.anthropic.com",
    keyNames: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"]
  },
  codex: {
    defaultUrl: "https://api.openai.com/v1",
    keyNames: ["CODEX_API_KEY", "OPENAI_API_KEY"]
  },
  acp: { defaultUrl: undefined, keyNames: [] }
};
function addressOf({ name, base_url }) {
  return base_url ?? MODEL_APIS[name].defaultUrl ?? "";
}
function modelApiUrl(agent) {
  return new URL(addressOf(agent));
}
function modelHosts(agent) {
  return agent && URL.canParse(addressOf(agent)) ? [modelApiUrl(agent).hostname] : [];
}

// runtime/protocol/from.ts
import { Type as Type6 } from "@sinclair/typebox";
var FromRequest = Strict({
  run: Type6.Optional(RunId),
  changes: Type6.Optional(Type6.String({ ...Sha256, description: "An uploaded changes.bundle" })),
  base: Type6.Optional(Type6.String({
    pattern: "^([0-9a-f]{40}|[0-9a-f]{64})$",
    expected: "a full commit id",
    description: "The first run's base_commit. By default, the commit that `changes` builds on"
  })),
  database: Type6.Optional(Type6.String({ ...Sha256, description: "An uploaded sandbox.db" })),
  databases: Type6.Optional(Type6.Record(Type6.String({ pattern: DATABASE_NAME.source }), Sha256, {
    additionalProperties: false,
    keys: DATABASE_NAME_RULE,
    description: "Each uploaded sandbox.NAME.db, by name"
  })),
  submodules: Type6.Optional(Type6.String({ ...Sha256, description: "An uploaded submodules.diff" })),
  session: Type6.Optional(Type6.String({ ...Sha256, description: "An uploaded session.jsonl, for agent.resume" }))
}, { description: "Either a finished run of this host, or an earlier run's artifacts" });
var CHANGES_ARTIFACT = "changes.bundle";
var SESSION_ARTIFACT = "session.jsonl";

// runtime/protocol/inputs.ts
import { Type as Type7 } from "@sinclair/typebox";
var CacheRequest = Strict({
  scope: Type7.String({ minLength: 1, maxLength: 256, description: "Only runs with the same scope share a cache" }),
  key_files: Type7.Array(Path, { maxItems: 64, description: "Paths or globs of the files that setup depends on" }),
  paths: Type7.Array(Path, { minItems: 1, maxItems: 64, description: "In the worktree, or in HOME after ~/" }),
  steps: Type7.Optional(Type7.Array(Count, {
    minItems: 1,
    maxItems: 64,
    description: "The setup steps that a hit replaces, counted from 0. The default is all of them"
  }))
}, { description: "Keeps what setup left in paths, and restores it in place of running setup again" });
var FileRequest = Strict({ path: Path, blob: Sha256, executable: Type7.Optional(Type7.Boolean()) });
var FileRequests = Type7.Array(FileRequest, {
  maxItems: 256,
  description: "Uploaded files to place in the worktree before setup. They are in no diff"
});
var MAX_LFS_OBJECTS = 4096;
var SUBMODULES_ARTIFACT = "submodules.diff";
var REPOSITORY_PARTS = {
  submodules: Type7.Optional(Type7.Boolean({ description: "Check out its submodules, and theirs" })),
  submodule_bundles: Type7.Optional(Type7.Record(Type7.String(), Sha256, {
    maxProperties: 256,
    description: "Uploaded bundles to take submodules from, by path. Any other is fetched from its URL"
  })),
  lfs: Type7.Optional(Type7.Boolean({ description: "Replace Git LFS pointers with their content" })),
  lfs_objects: Type7.Optional(Type7.Array(Sha256, {
    maxItems: MAX_LFS_OBJECTS,
    description: "Uploaded LFS objects. Any other is fetched from the LFS server"
  }))
};

// runtime/protocol/labels.ts
import { Type as Type8 } from "@sinclair/typebox";

// runtime/protocol/pointer.ts
function pointer(...keys) {
  return keys.map((key) => `/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
}

// runtime/protocol/labels.ts
var NAME = "[A-Za-z0-9][A-Za-z0-9._/-]{0,62}";
var NAME_RULE = "up to 63 letters, digits and the characters . _ / -, starting with a letter or digit";
var MAX_LABELS = 32;
var Value = Type8.String({
  pattern: "^[^\\u0000-\\u001f\\u007f-\\u009f]*$",
  maxLength: 256,
  expected: "text without control characters"
});
var Labels = Type8.Record(Type8.String({ pattern: `^${NAME}$` }), Value, {
  additionalProperties: false,
  maxProperties: MAX_LABELS,
  keys: NAME_RULE,
  description: "Text pairs to find the run by"
});
var LabelFilter = Type8.String({ pattern: `^${NAME}=`, expected: `NAME=VALUE, with a name of ${NAME_RULE}` });
function labelPairs(labels = {}) {
  return Object.entries(labels).map(([name, value]) => `${name}=${value}`);
}

// runtime/protocol/request.ts
var DEFAULT_TIMEOUT_SECONDS = 1800;
var DEFAULT_OUTPUT_BYTES = 16 * 1024 * 1024;
var MAX_OUTPUT_BYTES = 256 * 1024 * 1024;
var MAX_SAMPLES = 1000;
var MAX_OTHER_DATABASES = 32;
var Ref = Type9.String({ minLength: 1, maxLength: 1024 });
var Hosts = Type9.Array(Type9.String({ minLength: 1, maxLength: 255 }), { maxItems: 256 });
function ByVariable(value, description) {
  const options = { additionalProperties: false, maxProperties: 1024, keys: "a variable name", description };
  return Type9.Record(VariableName, value, options);
}
var AgentRequest = Strict({
  name: OneOf(...AGENT_KINDS),
  prompt: Type9.String({ minLength: 1 }),
  model: Type9.Optional(Type9.String({ pattern: "^[A-Za-z0-9][!-~]{0,255}$", expected: "a model name" })),
  base_url: Type9.Optional(Type9.String({ maxLength: 2048 })),
  output_schema: Type9.Optional(Type9.Record(Type9.String(), Type9.Unknown(), { description: "A JSON Schema" })),
  ...AGENT_OPTIONS
});
var RepositoryRequest = Strict({
  url: Type9.Optional(Type9.String({ maxLength: 2048, description: "http or https" })),
  bundle: Type9.Optional(Sha256),
  ref: Type9.Optional(Ref),
  extra_refs: Type9.Optional(Type9.Array(Ref, { maxItems: 64, description: "Appear as origin/*" })),
  ...REPOSITORY_PARTS,
  token: Type9.Optional(Type9.String({ pattern: "^[!-~]+$", maxLength: 8192, expected: "a token without spaces or control characters" }))
}, { description: "Exactly one of url and bundle" });
var UrlFormat = OneOf("path", "file-url", "directory", "sqlite-url", "sqlite3-url");
var DatabaseRequest = Strict({
  blob: Type9.Optional(Sha256),
  path: Type9.Optional(Path),
  file: Type9.Optional(Type9.String({ ...Path, description: "Where a blob's fork goes in the run's folder for databases" })),
  env: Type9.Optional(VariableName),
  aliases: Type9.Optional(Type9.Array(VariableName, { maxItems: 64, description: "More variables with env's value" })),
  format: Type9.Optional(UrlFormat)
}, { description: "Exactly one of blob and path" });
var OtherDatabases2 = Type9.Record(Type9.String({ pattern: DATABASE_NAME.source }), DatabaseRequest, {
  additionalProperties: false,
  maxProperties: MAX_OTHER_DATABASES,
  keys: DATABASE_NAME_RULE,
  description: "More databases, by name. They have no variable unless env names one"
});
var EgressForward = Strict({
  env: VariableName,
  host: Type9.String({ minLength: 1, maxLength: 255 }),
  port: Type9.Integer({ minimum: 1, maximum: 65535 })
}, { description: "The variable env gets a port of 127.0.0.1 that leads to this TCP service" });
var EgressPolicy = Strict({
  tier: OneOf("none", "allowlist", "open"),
  allow: Type9.Optional(Hosts),
  forwards: Type9.Optional(Type9.Array(EgressForward, { maxItems: 16 }))
});
var RunRequest = Strict({
  id: Type9.Optional(RunId),
  labels: Type9.Optional(Labels),
  queue_seconds: Type9.Optional(Type9.Number({ minimum: 0, maximum: 86400, description: "How long to wait for a slot, in place of a 429" })),
  command: Type9.Optional(Argv),
  agent: Type9.Optional(AgentRequest),
  from: Type9.Optional(FromRequest),
  repository: Type9.Optional(RepositoryRequest),
  database: Type9.Optional(DatabaseRequest),
  databases: Type9.Optional(OtherDatabases2),
  working_directory: Type9.Optional(Path),
  setup: Type9.Optional(Type9.Array(Argv, { maxItems: 64 })),
  setup_secrets: Type9.Optional(Type9.Array(VariableName, { maxItems: 1024 })),
  setup_only_secrets: Type9.Optional(Type9.Array(VariableName, { maxItems: 1024, description: "Names of secrets that only setup gets" })),
  setup_egress: Type9.Optional(EgressPolicy),
  cache: Type9.Optional(CacheRequest),
  files: Type9.Optional(FileRequests),
  checks: Type9.Optional(CheckRequests),
  env: Type9.Optional(ByVariable(Text, "Added to a clean environment")),
  variables: Type9.Optional(ByVariable(Text, "Like env, with the placeholders PORT, SANDBOX_ID and DB_PATH filled in")),
  stdin: Type9.Optional(Type9.String()),
  secrets: Type9.Optional(ByVariable(Text, "Like env, but never stored, and masked wherever they appear")),
  credential_mode: Type9.Optional(OneOf("INLINE", "OUTBOUND")),
  secret_hosts: Type9.Optional(ByVariable(Hosts, "Where each secret may be sent, with OUTBOUND")),
  egress: Type9.Optional(EgressPolicy),
  timeout_seconds: Type9.Optional(Type9.Number({ exclusiveMinimum: 0 })),
  limits: Type9.Optional(Limits),
  max_output_bytes: Type9.Optional(Type9.Integer({ minimum: 0, maximum: MAX_OUTPUT_BYTES })),
  samples: Type9.Optional(Type9.Integer({ minimum: 0, maximum: MAX_SAMPLES })),
  outputs: Type9.Optional(Type9.Array(Path, { maxItems: 64, description: "Globs of worktree files to keep" }))
}, { description: "Exactly one of command and agent" });

// runtime/protocol/run.ts
var RunState = OneOf("queued", "preparing", "running", "completed", "failed", "timed_out", "cancelled");
var StreamName = OneOf("stdout", "stderr");
var TAIL_BYTES = 16 * 1024;
var StreamInfo = Type10.Object({
  bytes: Type10.Integer({ minimum: 0, description: "All that was written, kept or not" }),
  truncated: Type10.Boolean(),
  tail: Type10.String({ description: "The true last 16 KiB" })
});
var Artifact = Type10.Object({ name: Type10.String(), bytes: Count, sha256: Sha256 });
var AgentResult = Type10.Object({
  name: Type10.String(),
  text: Nullable(Type10.String()),
  structured_output: Type10.Unknown(),
  usage: Nullable(Type10.Object({
    input_tokens: Count,
    cached_input_tokens: Count,
    output_tokens: Count,
    cost_usd: Nullable(Type10.Number())
  })),
  error: Nullable(Type10.String())
});
var EgressLine = Type10.Object({ host: Type10.String(), port: Count, allowed: Type10.Boolean(), count: Count });
var Timings = Type10.Object({
  prepare: Count,
  setup: Count,
  command: Count,
  finalize: Count,
  checks: Type10.Optional(Count),
  total: Count
});
var Run = Type10.Object({
  id: RunId,
  state: RunState,
  labels: Type10.Optional(Type10.Record(Type10.String(), Type10.String(), { description: "As in the request" })),
  queued_until: Type10.Optional(Type10.String({ description: "When it stops waiting for a slot; present while it waits" })),
  queued_ms: Type10.Optional(Type10.Integer({ minimum: 0, description: "How long it waited for a slot, if it did" })),
  exit_code: Nullable(Type10.Integer()),
  signal: Nullable(Type10.String()),
  error: Nullable(Type10.Object({ code: CodeField, message: Type10.String() })),
  created_at: Type10.String(),
  finished_at: Nullable(Type10.String()),
  timings_ms: Timings,
  usage: Type10.Optional(RunUsage),
  base_commit: Nullable(Type10.String()),
  head_commit: Nullable(Type10.String()),
  stdout: StreamInfo,
  stderr: StreamInfo,
  summary: Nullable(Summary),
  agent: Nullable(AgentResult),
  checks: Type10.Optional(Type10.Array(CheckResult, { description: "One for each check of the request, run or not" })),
  cache: Type10.Optional(OneOf("hit", "miss")),
  egress: Type10.Array(EgressLine, { description: "One line for each destination that the run's proxy was asked for" }),
  warnings: Type10.Array(Warning),
  artifacts: Type10.Array(Artifact),
  withheld_artifacts: Type10.Optional(Type10.Array(Type10.String(), {
    description: "Artifacts that were deleted for containing a secret; absent if none was"
  }))
});
var RunList = Type10.Object({ runs: Type10.Array(Run), next_cursor: Nullable(Type10.String()) });
var BlobReceipt = Type10.Object({ sha256: Sha256, bytes: Count, received: Count });
function isFinished2(state) {
  return state !== "queued" && state !== "preparing" && state !== "running";
}

// runtime/protocol/events.ts
var agent = Type11.Literal("agent");
var AgentEvent = Type11.Union([
  Type11.Object({ type: agent, kind: Type11.Literal("message"), text: Type11.String() }),
  Type11.Object({
    type: agent,
    kind: Type11.Literal("tool_call"),
    call_id: Type11.String(),
    name: Type11.String(),
    input: Type11.Unknown()
  }),
  Type11.Object({
    type: agent,
    kind: Type11.Literal("tool_result"),
    call_id: Type11.String(),
    output: Type11.String(),
    is_error: Type11.Boolean()
  })
]);
var OutputEvent = Type11.Object({
  type: Type11.Literal("output"),
  stream: StreamName,
  offset: Count,
  text: Type11.String(),
  base64: Type11.Optional(Type11.String({ description: "The exact bytes, present only when they are not valid UTF-8" }))
});
var RunEvent = Type11.Union([
  Type11.Object({ type: Type11.Literal("state"), state: RunState }),
  OutputEvent,
  Type11.Object({ type: Type11.Literal("truncated"), stream: StreamName, offset: Count }),
  AgentEvent,
  Type11.Object({ type: Type11.Literal("check"), ...CheckResult.properties }),
  Type11.Object({ type: Type11.Literal("egress"), host: Type11.String(), port: Count, allowed: Type11.Boolean() }),
  Type11.Object({ type: Type11.Literal("end"), run: Run })
]);
var HEARTBEAT_MS = 5000;
function outputBytes2(event) {
  if (event.base64 === undefined)
    return new TextEncoder().encode(event.text);
  return Uint8Array.from(atob(event.base64), (character) => character.charCodeAt(0));
}

// runtime/protocol/retry.ts
var DEFAULT_RETRY = { attempts: 6, firstDelayMs: 200, maxDelayMs: 1e4 };
var MAX_RETRY_AFTER_SECONDS = 300;
var TRANSIENT_STATUSES = new Set([408, 429, 502, 503, 504]);
function isTransient(error) {
  return error instanceof TasukuError2 && (error.code === "unreachable" || TRANSIENT_STATUSES.has(error.status));
}
function sleep(milliseconds, signal) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", abort);
      resolve();
    }, milliseconds);
    signal?.addEventListener("abort", abort, { once: true });
  });
}
async function backOff(error, failures, policy, signal) {
  signal?.throwIfAborted();
  if (!isTransient(error) || failures >= policy.attempts)
    throw error;
  const asked = error.retryAfterSeconds ?? 0;
  if (asked > MAX_RETRY_AFTER_SECONDS)
    throw error;
  const ceiling = Math.min(policy.maxDelayMs, policy.firstDelayMs * 2 ** (failures - 1));
  await sleep(asked * 1000 + ceiling / 2 * (1 + Math.random()), signal);
}
async function withRetries(attempt, policy, signal) {
  for (let failures = 1;; failures++) {
    try {
      return await attempt();
    } catch (error) {
      await backOff(error, failures, policy, signal);
    }
  }
}
function parseRetryAfter(header) {
  if (!header)
    return;
  const seconds = /^\d+$/.test(header) ? Number(header) : Math.ceil((Date.parse(header) - Date.now()) / 1000);
  return Number.isNaN(seconds) ? undefined : Math.max(0, seconds);
}
function longestWait(headers) {
  const waits = [];
  headers.forEach((value, name) => {
    const seconds = /^retry-after(-|$)/.test(name) ? parseRetryAfter(value) : undefined;
    if (seconds !== undefined)
      waits.push(seconds);
  });
  return waits.length > 0 ? Math.max(...waits) : undefined;
}

// runtime/protocol/health.ts
import { Type as Type12 } from "@sinclair/typebox";
var IsolationMode = OneOf("enforce", "provider", "off");
var Isolation = Type12.Object({
  mode: IsolationMode,
  files: Type12.Boolean({ description: "This server confines a run to its own files" }),
  network: Type12.Boolean({ description: "This server leaves a run no way out but its proxy" }),
  host_ports: Type12.Boolean({ description: "Services that listened before a run started are closed to it" }),
  signals: Type12.Boolean({ description: "A run can't signal a process outside itself" }),
  landlock_abi: Nullable(Count),
  missing: Type12.Array(Type12.String(), { description: "Protections that this kernel lacks" })
});
var Health = Type12.Object({
  status: OneOf("ok", "draining"),
  version: Type12.String(),
  protocol: Type12.Literal(1),
  profile: Type12.String(),
  instance_id: Type12.String(),
  runs: Type12.Object({ active: Count, max: Count, available: Count }),
  queue: Type12.Optional(Type12.Object({ waiting: Count, max: Count }, { description: "Runs that wait for a slot" })),
  isolation: Isolation,
  credential_modes: Type12.Optional(Type12.Array(Type12.String(), { description: "Each credential_mode that this host carries out itself" }))
});
var Problem = Type12.Object({
  status: Type12.Integer(),
  code: CodeField,
  title: Type12.String(),
  detail: Type12.String(),
  errors: Type12.Optional(Type12.Array(Type12.Object({ path: Type12.String(), message: Type12.String() })))
});

// runtime/protocol/http.ts
var INSTANCE_HEADER = "tasuku-instance-id";
var TOKEN_HEADER = "tasuku-authorization";
function instanceChanged() {
  const message = "The server was restarted or replaced, so the run is not submitted again: it may already have started.";
  return new TasukuError2("instance_changed", message);
}
async function readBounded(message, maxBytes) {
  if (Number(message.headers.get("content-length")) > maxBytes)
    return;
  const chunks = [];
  let length = 0;
  for await (const chunk of message.body ?? []) {
    length += chunk.length;
    if (length > maxBytes)
      return;
    chunks.push(chunk);
  }
  const bytes = new Uint8Array(length);
  length = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, length);
    length += chunk.length;
  }
  return bytes;
}
var STREAM_HEADERS = {
  "cache-control": "no-store, no-transform",
  "x-accel-buffering": "no",
  "x-content-type-options": "nosniff"
};
var EVENT_STREAM_HEADERS = { ...STREAM_HEADERS, "content-type": "text/event-stream" };
var OUTPUT_STREAM_HEADERS = { ...STREAM_HEADERS, "content-type": "application/octet-stream" };

// runtime/protocol/validate.ts
import { Errors, ValueErrorType } from "@sinclair/typebox/errors";
var MAX_REPORTED_ERRORS = 20;
var MAX_PATH_CHARACTERS = 300;
function fieldErrors(schema, value) {
  const byPath = new Map;
  for (const error of Errors(schema, value)) {
    if (!byPath.has(error.path))
      byPath.set(error.path, describe(error));
    if (byPath.size === MAX_REPORTED_ERRORS)
      break;
  }
  return [...byPath].map(([path, message]) => ({ path, message }));
}
function describe({ type, schema, message }) {
  if (type === ValueErrorType.ObjectRequiredProperty)
    return "is required";
  if (type === ValueErrorType.ObjectAdditionalProperties) {
    return schema.keys ? `must be ${schema.keys}` : "is not a known field";
  }
  if (schema.expected && type !== ValueErrorType.StringMaxLength)
    return `must be ${schema.expected}`;
  const choices = schema.anyOf?.map((choice) => choice.const);
  if (choices?.every((choice) => choice !== undefined))
    return `must be one of: ${choices.join(", ")}`;
  return message.charAt(0).toLowerCase() + message.slice(1);
}
function invalid(what, found, code = "invalid_request") {
  const clip = (path) => path.length > MAX_PATH_CHARACTERS ? `${path.slice(0, MAX_PATH_CHARACTERS).toWellFormed()}…` : path;
  const errors = found.map((error) => ({ ...error, path: clip(error.path) }));
  const list = errors.map(({ path, message }) => `${path || "/"}: ${message}`).join("; ");
  return new TasukuError2(code, `${what} is not valid. ${list}.`, { errors, kind: "usage" });
}
function decode(schema, value, what, code) {
  const errors = fieldErrors(schema, value);
  if (errors.length > 0)
    throw invalid(what, errors, code);
  return value;
}

// runtime/protocol/transport.ts
var MAX_PROBLEM_BYTES = 64 * 1024;
var MAX_JSON_BYTES = 64 * 1024 * 1024;
function createTransport({ url, token, headers = {}, fetch: customFetch }) {
  const address = URL.canParse(url) ? new URL(url) : undefined;
  if (!address || !/^https?:$/.test(address.protocol) || address.username || address.password) {
    const message = "The server's address must be an http or https URL without credentials.";
    throw new TasukuError2("invalid_url", message, { kind: "usage" });
  }
  const base = address.origin + address.pathname.replace(/\/+$/, "");
  const fixedHeaders = { ...token === undefined ? {} : { authorization: `Bearer ${token}` }, ...headers };
  for (const [name, value] of Object.entries(fixedHeaders)) {
    if (/[^\t -~]/.test(value)) {
      const message = `The ${name} header holds a line break or another character that a header can't carry.`;
      throw new TasukuError2("invalid_header", message, { kind: "usage" });
    }
  }
  return async (path, { accept = [], ...call } = {}) => {
    const init = { ...call, headers: { ...fixedHeaders, ...call.headers }, redirect: "manual" };
    const response = await (customFetch ?? fetch)(base + path, init).catch((error) => {
      call.signal?.throwIfAborted();
      throw connectionError(error, address.origin);
    });
    if (response.ok || accept.includes(response.status))
      return response;
    throw await replyError(response, address.origin);
  };
}
function connectionError(error, server = "the server") {
  if (error instanceof TasukuError2)
    return error;
  const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
  const code = /CERT|SIGNATURE|ALTNAME/.test(errorCode(cause) ?? "") ? "untrusted_certificate" : "unreachable";
  return new TasukuError2(code, `The connection to ${server} failed: ${errorMessage(cause)}`);
}
async function replyError(response, server) {
  const { status } = response;
  const retryAfterSeconds = parseRetryAfter(response.headers.get("retry-after"));
  const body = parseJson(await readBounded(response, MAX_PROBLEM_BYTES).catch(() => {
    return;
  }));
  if (status >= 300 && status < 400) {
    return new TasukuError2("redirected", `${server} answered with a redirect, which no credential follows.`, {
      status
    });
  }
  if (fieldErrors(Problem, body).length === 0) {
    const { code, detail, errors } = body;
    return new TasukuError2(code, detail, {
      status,
      errors,
      retryAfterSeconds,
      kind: status === 422 ? "usage" : "failed"
    });
  }
  const code = status === 401 ? "unauthorized" : "http_error";
  return new TasukuError2(code, `${server} answered with HTTP ${status}.`, { status, retryAfterSeconds });
}
function parseJson(source) {
  try {
    return JSON.parse(typeof source === "string" ? source : new TextDecoder().decode(source));
  } catch {
    return;
  }
}
async function readReply(response, schema, signal) {
  const bytes = await readBounded(response, MAX_JSON_BYTES).catch((error) => {
    signal?.throwIfAborted();
    throw connectionError(error);
  });
  if (!bytes)
    throw new TasukuError2("invalid_reply", `The server's reply is larger than ${MAX_JSON_BYTES} bytes.`);
  return checkReply(schema, parseJson(bytes));
}
function checkReply(schema, value) {
  try {
    return decode(schema, value, "The server's reply");
  } catch (error) {
    throw new TasukuError2("invalid_reply", errorMessage(error));
  }
}

// runtime/protocol/event-stream.ts
var KNOWN_TYPES = new Set(["state", "output", "truncated", "agent", "check", "egress", "end"]);
var MAX_EVENT_CHARACTERS = 32 * 1024 * 1024;
async function* followEvents(send, path, retry, options) {
  let lastId = options.after ?? 0;
  let failures = 0;
  for (;; ) {
    try {
      for await (const message of connect(send, path, lastId, options)) {
        if (message === "finished")
          return;
        if (message === "alive") {
          failures = 0;
          continue;
        }
        const id = Number(message.id);
        if (id <= lastId)
          continue;
        if (id !== lastId + 1)
          throw new TasukuError2("invalid_reply", `The event after number ${lastId} is missing.`);
        lastId = id;
        failures = 0;
        if (!KNOWN_TYPES.has(message.event ?? ""))
          continue;
        const event = checkReply(RunEvent, parseJson(message.data));
        yield { ...event, id };
        if (event.type === "end")
          return;
      }
      throw new TasukuError2("unreachable", "The event stream closed before the run's end.");
    } catch (error) {
      await backOff(error, ++failures, retry, options.signal);
    }
  }
}
async function* connect(send, path, lastId, { signal, idleTimeoutMs = 6 * HEARTBEAT_MS }) {
  const connection = new AbortController;
  const withIdleTimeout = async (pending) => {
    const timer = setTimeout(() => connection.abort(new Error("it went silent")), idleTimeoutMs);
    try {
      return await pending;
    } catch (error) {
      throw connectionError(error);
    } finally {
      clearTimeout(timer);
    }
  };
  try {
    const headers = { accept: "text/event-stream", ...lastId > 0 ? { "last-event-id": String(lastId) } : {} };
    const either = signal ? AbortSignal.any([signal, connection.signal]) : connection.signal;
    const response = await withIdleTimeout(send(path, { headers, signal: either }));
    if (response.status === 204 || !response.body)
      return yield "finished";
    const received = [];
    const parser = createParser({
      maxBufferSize: MAX_EVENT_CHARACTERS,
      onEvent: (message) => received.push(message),
      onComment: () => Date.now() - opened > HEARTBEAT_MS / 2 && received.push("alive"),
      onError: ({ message }) => {
        throw new TasukuError2("invalid_reply", `The event stream is not valid: ${message.slice(0, 200)}`);
      }
    });
    const opened = Date.now();
    const decoder = new TextDecoder;
    const reader = response.body.getReader();
    for (;; ) {
      const { done, value } = await withIdleTimeout(reader.read());
      if (done)
        return;
      parser.feed(decoder.decode(value, { stream: true }));
      yield* received.splice(0);
    }
  } finally {
    connection.abort();
  }
}

// runtime/protocol/queue.ts
import { Type as Type13 } from "@sinclair/typebox";
var FEATURES_HEADER = "tasuku-features";
var QUEUED_FEATURE = { [FEATURES_HEADER]: "queued" };
var FEATURES = {
  [FEATURES_HEADER]: Type13.String({
    description: "A list, separated by commas. With `queued` in it, a waiting run has that state, not `preparing`"
  })
};
function noQueue(reason) {
  return invalid("The request", [{ path: "/queue_seconds", message: `can't be honoured, since ${reason}` }]);
}

// runtime/protocol/path-rules.ts
function relativePathProblem(path) {
  if (/\p{Cc}/u.test(path))
    return "must not hold control characters";
  if (path.startsWith("/"))
    return "must be a relative path";
  const parts = path.split("/");
  if (parts.includes(".."))
    return 'must not contain ".."';
  return parts.some((part) => part.toLowerCase() === ".git") ? "must not be inside .git" : undefined;
}

// runtime/protocol/run-files.ts
var MAX_READ_BYTES = 8 * 1024 * 1024;
var MAX_PATH_CHARACTERS2 = 4096;
function requireFilePath(path) {
  const isPlain = path.length <= MAX_PATH_CHARACTERS2 && path.isWellFormed() && !/(^|\/)$/.test(path);
  const message = relativePathProblem(path) ?? (isPlain ? undefined : "must name a file");
  if (message)
    throw invalid("The file's path", [{ path: "/path", message }]);
}
function requireArtifactName(name) {
  const message = relativePathProblem(name);
  if (message)
    throw invalid("The artifact's name", [{ path: "/name", message }]);
}

// runtime/protocol/run-filter.ts
function matchesFilter(run, { state, label = [] }) {
  const pairs = labelPairs(run.labels);
  return (state?.includes(run.state) ?? true) && label.every((pair) => pairs.includes(pair));
}
// runtime/protocol/hosts.ts
var LABEL = "[a-z0-9_](?:[a-z0-9_-]{0,61}[a-z0-9])?";
var HOST_PATTERN = new RegExp(`^(?:\\*\\.)?${LABEL}(?:\\.${LABEL})*\\.?$`, "i");
function isHostPattern(pattern) {
  return HOST_PATTERN.test(pattern);
}
function normalizeHost(host) {
  return host.toLowerCase().replace(/\.$/, "");
}
function hostMatches(host, patterns) {
  const name = normalizeHost(host);
  return patterns.map(normalizeHost).some((pattern) => pattern.startsWith("*.") ? name.endsWith(pattern.slice(1)) : name === pattern);
}

// runtime/protocol/egress-rules.ts
function proxyOnlyErrors({ egress, setup_egress }, place) {
  const errors = [];
  const refuse = (path, reason) => {
    errors.push({ path, message: `needs a server with isolation enforce: ${place} ${reason}` });
  };
  if (setup_egress)
    refuse("/setup_egress", "has the same network for the whole run");
  if (egress?.forwards?.length)
    refuse("/egress/forwards", "has no proxy to forward a port");
  return errors;
}

// runtime/protocol/request-rules.ts
var MAX_ARGUMENT_BYTES = 128 * 1024 - 1;

// runtime/protocol/follow-up.ts
var LOST_WORK = [
  "artifact_too_large",
  "file_too_large",
  "unreadable_file",
  "submodule_work_lost",
  "database_missing",
  "database_not_a_file"
];
function continuation2(run, { resume } = {}) {
  if (!run.summary)
    throw unusable(run, "it has no result");
  const loss = run.warnings.find(({ code }) => LOST_WORK.includes(code));
  if (loss)
    throw unusable(run, `its result is not whole (${loss.message.replace(/\.$/, "")})`);
  const artifacts = [];
  const digestOf = (name) => {
    if (run.withheld_artifacts?.includes(name))
      throw unusable(run, `its ${name} held a secret, and was withheld`);
    const artifact = run.artifacts.find((each) => each.name === name);
    if (artifact)
      artifacts.push(artifact);
    return artifact?.sha256;
  };
  const from = { base: run.base_commit ?? undefined, changes: digestOf(CHANGES_ARTIFACT) };
  const submodules = digestOf(SUBMODULES_ARTIFACT);
  if (submodules)
    from.submodules = submodules;
  const names = [...run.artifacts.map(({ name }) => name), ...run.withheld_artifacts ?? []];
  for (const artifact of names.filter(isDatabaseArtifact)) {
    const digest = digestOf(artifact);
    const name = artifact.slice("sandbox.".length, -".db".length);
    if (name === "")
      from.database = digest;
    else if (digest)
      from.databases = { ...from.databases, [name]: digest };
  }
  if (resume !== undefined) {
    from.session = digestOf(SESSION_ARTIFACT);
    if (!from.session)
      throw unusable(run, "it kept no session to resume, which takes agent.keep_session");
    if (run.agent?.name !== resume)
      throw unusable(run, `its session is not one of ${resume}`);
  }
  return { from, artifacts };
}
function unusable({ id }, reason) {
  return new TasukuError2("run_not_continuable", `No run can start from "${id}": ${reason}.`, {
    errors: [{ path: "/from/run", message: reason }]
  });
}

// runtime/protocol/client.ts
var PART_BYTES = 64 * 1024 * 1024;
var POLL_SECONDS = 25;
function createClient2(clientOptions) {
  const send = createTransport({ ...clientOptions, headers: { ...QUEUED_FEATURE, ...clientOptions.headers } });
  const retry = { ...DEFAULT_RETRY, ...clientOptions.retry };
  const call = (path, details) => withRetries(() => send(path, details), retry, details.signal);
  const callFor = (schema, path, details) => withRetries(async () => readReply(await send(path, details), schema, details.signal), retry, details.signal);
  const runPath = (id) => `/v1/runs/${decode(RunId, id, "The run's id")}`;
  const blobPath = (sha256) => `/v1/blobs/${decode(Sha256, sha256, "The digest")}`;
  const client = {
    async health({ signal } = {}) {
      const response = await send("/healthz", { signal, accept: [503] });
      return readReply(response, Health, signal).catch((error) => {
        throw response.ok ? error : new TasukuError2("http_error", "The server answered with HTTP 503.", { status: 503 });
      });
    },
    hasBlob: async (sha256, { signal } = {}) => (await call(blobPath(sha256), { method: "HEAD", signal, accept: [404] })).ok,
    async putBlob(sha256, blob, { signal, partBytes = PART_BYTES, onProgress } = {}) {
      if (await client.hasBlob(sha256, { signal }))
        return false;
      for (let start = 0;start === 0 || start < blob.size; start += partBytes) {
        const end = Math.min(start + partBytes, blob.size);
        const headers = { "content-type": "application/octet-stream" };
        if (blob.size > partBytes)
          headers["content-range"] = `bytes ${start}-${end - 1}/${blob.size}`;
        const response = await call(blobPath(sha256), { method: "PUT", headers, body: blob.slice(start, end), signal });
        await response.body?.cancel();
        onProgress?.(end, blob.size);
        if (response.status !== 202)
          return true;
      }
      throw new TasukuError2("upload_incomplete", "The server lost earlier parts of the upload.", {
        hint: "Try again."
      });
    },
    async createRun(request, { signal } = {}) {
      const body = JSON.stringify({ ...request, id: request.id ?? crypto.randomUUID() });
      let instance;
      const submit = async () => {
        const current = (await client.health({ signal })).instance_id;
        instance ??= current;
        if (current !== instance)
          throw instanceChanged();
        const headers = { "content-type": "application/json", [INSTANCE_HEADER]: instance };
        return readReply(await send("/v1/runs", { method: "POST", headers, body, signal }), Run, signal);
      };
      return withRetries(submit, retry, signal);
    },
    getRun: async (id, { signal } = {}) => callFor(Run, runPath(id), { signal }),
    async waitForRun(id, { signal } = {}) {
      for (;; ) {
        const run = await callFor(Run, `${runPath(id)}?wait=${POLL_SECONDS}`, { signal });
        if (isFinished2(run.state))
          return run;
      }
    },
    async listRuns({ cursor, limit, state, labels, signal } = {}) {
      const filter = { state: typeof state === "string" ? [state] : state, label: labelPairs(labels) };
      if (filter.state?.length === 0)
        throw invalid("The filter", [{ path: "/state", message: "must name a state" }]);
      const page = await callFor(RunList, `/v1/runs${query({ cursor, limit, ...filter })}`, { signal });
      if (page.runs.every((run) => matchesFilter(run, filter)))
        return page;
      throw new TasukuError2("server_too_old", "The server is too old to filter runs.", { hint: "Update it." });
    },
    events: (id, options = {}) => followEvents(send, `${runPath(id)}/events`, retry, options),
    output: async (id, stream, { offset, follow, signal } = {}) => call(`${runPath(id)}/output/${stream}${query({ offset, follow })}`, { signal }),
    diff: async (id, { signal } = {}) => callFor(Diff, `${runPath(id)}/diff`, { signal }),
    async file(id, path, { signal } = {}) {
      requireFilePath(path);
      return call(`${runPath(id)}/files/${encodePath(path)}`, { signal });
    },
    async artifact(id, name, { signal } = {}) {
      requireArtifactName(name);
      return call(`${runPath(id)}/artifacts/${encodePath(name)}`, { signal });
    },
    cancelRun: async (id, { signal } = {}) => callFor(Run, `${runPath(id)}/cancel`, { method: "POST", signal }),
    async deleteRun(id, { signal } = {}) {
      await call(runPath(id), { method: "DELETE", signal });
    }
  };
  return client;
}
function encodePath(path) {
  return path.split("/").map(encodeURIComponent).join("/");
}
function query(parameters) {
  const search = new URLSearchParams;
  for (const [name, values = []] of Object.entries(parameters)) {
    for (const value of [values].flat())
      search.append(name, String(value));
  }
  const text = search.toString();
  return text && `?${text}`;
}

export { Strict, OneOf, Nullable, TasukuError2, errorCode, errorMessage, modelHosts, pointer, DEFAULT_TIMEOUT_SECONDS, isFinished2, outputBytes2, DEFAULT_RETRY, sleep, withRetries, longestWait, TOKEN_HEADER, readBounded, fieldErrors, invalid, connectionError, parseJson, checkReply, noQueue, isHostPattern, normalizeHost, hostMatches, proxyOnlyErrors, continuation2, createClient2 };
