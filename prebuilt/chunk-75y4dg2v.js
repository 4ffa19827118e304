// runtime/protocol/diff.ts
import { Type as Type2 } from "@sinclair/typebox";

// runtime/protocol/databases.ts
var DATABASE_NAME = /^[A-Za-z][A-Za-z0-9_-]{0,31}$/;
var DATABASE_NAME_RULE = "up to 32 letters, digits, dashes and underscores, starting with a letter";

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
  rows: Type2.Object({ tables: Count, inserted: Count, updated: Count, deleted: Count })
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
  method_not_allowed: 405,
  id_conflict: 409,
  instance_changed: 409,
  range_conflict: 409,
  diff_unavailable: 409,
  too_large: 413,
  invalid_request: 422,
  digest_mismatch: 422,
  unknown_blob: 422,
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
import { Type as Type7 } from "@sinclair/typebox";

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
import { Type as Type6 } from "@sinclair/typebox";

// runtime/protocol/request.ts
import { Type as Type5 } from "@sinclair/typebox";

// runtime/protocol/agents.ts
var AGENT_NAMES = ["claude", "codex"];
var MODEL_APIS = {
  claude: {
    defaultUrl: "https://api.anthropic.com",
    keyNames: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"]
  },
  codex: {
    defaultUrl: "https://api.openai.com/v1",
    keyNames: ["CODEX_API_KEY", "OPENAI_API_KEY"]
  }
};
function modelApiUrl(agent) {
  return new URL(agent.base_url ?? MODEL_APIS[agent.name].defaultUrl);
}

// runtime/protocol/inputs.ts
import { Type as Type4 } from "@sinclair/typebox";
var CacheRequest = Strict({
  scope: Type4.String({ minLength: 1, maxLength: 256, description: "Only runs with the same scope share a cache" }),
  key_files: Type4.Array(Path, { maxItems: 64, description: "Paths or globs of the files that setup depends on" }),
  paths: Type4.Array(Path, { minItems: 1, maxItems: 64, description: "In the worktree, or in HOME after ~/" }),
  steps: Type4.Optional(Type4.Array(Count, {
    minItems: 1,
    maxItems: 64,
    description: "The setup steps that a hit replaces, counted from 0. The default is all of them"
  }))
}, { description: "Keeps what setup left in paths, and restores it in place of running setup again" });
var FileRequest = Strict({ path: Path, blob: Sha256, executable: Type4.Optional(Type4.Boolean()) });
var FileRequests = Type4.Array(FileRequest, {
  maxItems: 256,
  description: "Uploaded files to place in the worktree before setup. They are in no diff"
});

// runtime/protocol/request.ts
var DEFAULT_TIMEOUT_SECONDS = 1800;
var DEFAULT_OUTPUT_BYTES = 16 * 1024 * 1024;
var MAX_OUTPUT_BYTES = 256 * 1024 * 1024;
var MAX_SAMPLES = 1000;
var MAX_OTHER_DATABASES = 32;
var RunId = Type5.String({
  pattern: "^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$",
  expected: "up to 64 letters, digits, dashes and underscores, starting with a letter or digit"
});
var VariableName = Type5.String({ pattern: "^[A-Za-z_][A-Za-z0-9_]*$", maxLength: 256, expected: "a variable name" });
var Ref = Type5.String({ minLength: 1, maxLength: 1024 });
var Hosts = Type5.Array(Type5.String({ minLength: 1, maxLength: 255 }), { maxItems: 256 });
function ByVariable(value, description) {
  const options = { additionalProperties: false, maxProperties: 1024, keys: "a variable name", description };
  return Type5.Record(VariableName, value, options);
}
var AgentRequest = Strict({
  name: OneOf(...AGENT_NAMES),
  prompt: Type5.String({ minLength: 1 }),
  model: Type5.Optional(Type5.String({ pattern: "^[A-Za-z0-9][!-~]{0,255}$", expected: "a model name" })),
  base_url: Type5.Optional(Type5.String({ maxLength: 2048 })),
  output_schema: Type5.Optional(Type5.Record(Type5.String(), Type5.Unknown(), { description: "A JSON Schema" }))
});
var RepositoryRequest = Strict({
  url: Type5.Optional(Type5.String({ maxLength: 2048, description: "http or https" })),
  bundle: Type5.Optional(Sha256),
  ref: Type5.Optional(Ref),
  extra_refs: Type5.Optional(Type5.Array(Ref, { maxItems: 64, description: "Appear as origin/*" })),
  token: Type5.Optional(Type5.String({ pattern: "^[!-~]+$", maxLength: 8192, expected: "a token without spaces or control characters" }))
}, { description: "Exactly one of url and bundle" });
var UrlFormat = OneOf("path", "file-url", "directory", "sqlite-url", "sqlite3-url");
var DatabaseRequest = Strict({
  blob: Type5.Optional(Sha256),
  path: Type5.Optional(Path),
  file: Type5.Optional(Type5.String({ ...Path, description: "Where a blob's fork goes in the run's folder for databases" })),
  env: Type5.Optional(VariableName),
  aliases: Type5.Optional(Type5.Array(VariableName, { maxItems: 64, description: "More variables with env's value" })),
  format: Type5.Optional(UrlFormat)
}, { description: "Exactly one of blob and path" });
var OtherDatabases2 = Type5.Record(Type5.String({ pattern: DATABASE_NAME.source }), DatabaseRequest, {
  additionalProperties: false,
  maxProperties: MAX_OTHER_DATABASES,
  keys: DATABASE_NAME_RULE,
  description: "More databases, by name. They have no variable unless env names one"
});
var EgressPolicy = Strict({ tier: OneOf("none", "allowlist", "open"), allow: Type5.Optional(Hosts) });
var RunRequest = Strict({
  id: Type5.Optional(RunId),
  command: Type5.Optional(Argv),
  agent: Type5.Optional(AgentRequest),
  repository: Type5.Optional(RepositoryRequest),
  database: Type5.Optional(DatabaseRequest),
  databases: Type5.Optional(OtherDatabases2),
  working_directory: Type5.Optional(Path),
  setup: Type5.Optional(Type5.Array(Argv, { maxItems: 64 })),
  setup_secrets: Type5.Optional(Type5.Array(VariableName, { maxItems: 1024 })),
  cache: Type5.Optional(CacheRequest),
  files: Type5.Optional(FileRequests),
  checks: Type5.Optional(CheckRequests),
  env: Type5.Optional(ByVariable(Text, "Added to a clean environment")),
  variables: Type5.Optional(ByVariable(Text, "Like env, with the placeholders PORT, SANDBOX_ID and DB_PATH filled in")),
  stdin: Type5.Optional(Type5.String()),
  secrets: Type5.Optional(ByVariable(Text, "Like env, but never stored, and masked wherever they appear")),
  credential_mode: Type5.Optional(OneOf("INLINE", "OUTBOUND")),
  secret_hosts: Type5.Optional(ByVariable(Hosts, "Where a controller may send each secret")),
  egress: Type5.Optional(EgressPolicy),
  timeout_seconds: Type5.Optional(Type5.Number({ exclusiveMinimum: 0 })),
  max_output_bytes: Type5.Optional(Type5.Integer({ minimum: 0, maximum: MAX_OUTPUT_BYTES })),
  samples: Type5.Optional(Type5.Integer({ minimum: 0, maximum: MAX_SAMPLES })),
  outputs: Type5.Optional(Type5.Array(Path, { maxItems: 64, description: "Globs of worktree files to keep" }))
}, { description: "Exactly one of command and agent" });

// runtime/protocol/run.ts
var RunState = OneOf("preparing", "running", "completed", "failed", "timed_out", "cancelled");
var StreamName = OneOf("stdout", "stderr");
var StreamInfo = Type6.Object({
  bytes: Type6.Integer({ minimum: 0, description: "All that was written, kept or not" }),
  truncated: Type6.Boolean(),
  tail: Type6.String({ description: "The true last 16 KiB" })
});
var Artifact = Type6.Object({ name: Type6.String(), bytes: Count, sha256: Sha256 });
var AgentResult = Type6.Object({
  name: Type6.String(),
  text: Nullable(Type6.String()),
  structured_output: Type6.Unknown(),
  usage: Nullable(Type6.Object({
    input_tokens: Count,
    cached_input_tokens: Count,
    output_tokens: Count,
    cost_usd: Nullable(Type6.Number())
  })),
  error: Nullable(Type6.String())
});
var EgressLine = Type6.Object({ host: Type6.String(), port: Count, allowed: Type6.Boolean(), count: Count });
var Timings = Type6.Object({
  prepare: Count,
  setup: Count,
  command: Count,
  finalize: Count,
  checks: Type6.Optional(Count),
  total: Count
});
var Run = Type6.Object({
  id: RunId,
  state: RunState,
  exit_code: Nullable(Type6.Integer()),
  signal: Nullable(Type6.String()),
  error: Nullable(Type6.Object({ code: CodeField, message: Type6.String() })),
  created_at: Type6.String(),
  finished_at: Nullable(Type6.String()),
  timings_ms: Timings,
  base_commit: Nullable(Type6.String()),
  head_commit: Nullable(Type6.String()),
  stdout: StreamInfo,
  stderr: StreamInfo,
  summary: Nullable(Summary),
  agent: Nullable(AgentResult),
  checks: Type6.Optional(Type6.Array(CheckResult, { description: "One for each check of the request, run or not" })),
  cache: Type6.Optional(OneOf("hit", "miss")),
  egress: Type6.Array(EgressLine, { description: "One line for each destination that the run's proxy was asked for" }),
  warnings: Type6.Array(Warning),
  artifacts: Type6.Array(Artifact),
  withheld_artifacts: Type6.Optional(Type6.Array(Type6.String(), {
    description: "Artifacts that were deleted for containing a secret; absent if none was"
  }))
});
var RunList = Type6.Object({ runs: Type6.Array(Run), next_cursor: Nullable(Type6.String()) });
var BlobReceipt = Type6.Object({ sha256: Sha256, bytes: Count, received: Count });
function isFinished2(state) {
  return state !== "preparing" && state !== "running";
}

// runtime/protocol/events.ts
var agent = Type7.Literal("agent");
var AgentEvent = Type7.Union([
  Type7.Object({ type: agent, kind: Type7.Literal("message"), text: Type7.String() }),
  Type7.Object({
    type: agent,
    kind: Type7.Literal("tool_call"),
    call_id: Type7.String(),
    name: Type7.String(),
    input: Type7.Unknown()
  }),
  Type7.Object({
    type: agent,
    kind: Type7.Literal("tool_result"),
    call_id: Type7.String(),
    output: Type7.String(),
    is_error: Type7.Boolean()
  })
]);
var OutputEvent = Type7.Object({
  type: Type7.Literal("output"),
  stream: StreamName,
  offset: Count,
  text: Type7.String(),
  base64: Type7.Optional(Type7.String({ description: "The exact bytes, present only when they are not valid UTF-8" }))
});
var RunEvent = Type7.Union([
  Type7.Object({ type: Type7.Literal("state"), state: RunState }),
  OutputEvent,
  Type7.Object({ type: Type7.Literal("truncated"), stream: StreamName, offset: Count }),
  AgentEvent,
  Type7.Object({ type: Type7.Literal("check"), ...CheckResult.properties }),
  Type7.Object({ type: Type7.Literal("egress"), host: Type7.String(), port: Count, allowed: Type7.Boolean() }),
  Type7.Object({ type: Type7.Literal("end"), run: Run })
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

// runtime/protocol/health.ts
import { Type as Type8 } from "@sinclair/typebox";
var IsolationMode = OneOf("enforce", "provider", "off");
var Isolation = Type8.Object({
  mode: IsolationMode,
  files: Type8.Boolean({ description: "This server confines a run to its own files" }),
  network: Type8.Boolean({ description: "This server leaves a run no way out but its proxy" }),
  host_ports: Type8.Boolean({ description: "Services that listened before a run started are closed to it" }),
  signals: Type8.Boolean({ description: "A run can't signal a process outside itself" }),
  landlock_abi: Nullable(Count),
  missing: Type8.Array(Type8.String(), { description: "Protections that this kernel lacks" })
});
var Health = Type8.Object({
  status: OneOf("ok", "draining"),
  version: Type8.String(),
  protocol: Type8.Literal(1),
  profile: Type8.String(),
  instance_id: Type8.String(),
  runs: Type8.Object({ active: Count, max: Count, available: Count }),
  isolation: Isolation
});
var Problem = Type8.Object({
  status: Type8.Integer(),
  code: CodeField,
  title: Type8.String(),
  detail: Type8.String(),
  errors: Type8.Optional(Type8.Array(Type8.Object({ path: Type8.String(), message: Type8.String() })))
});

// runtime/protocol/http.ts
var INSTANCE_HEADER = "tasuku-instance-id";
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

// runtime/protocol/request-rules.ts
var MAX_ARGUMENT_BYTES = 128 * 1024 - 1;

// runtime/protocol/client.ts
var PART_BYTES = 64 * 1024 * 1024;
var POLL_SECONDS = 25;
function createClient2(clientOptions) {
  const send = createTransport(clientOptions);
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
    listRuns: ({ cursor, limit, signal } = {}) => callFor(RunList, `/v1/runs${query({ cursor, limit })}`, { signal }),
    events: (id, options = {}) => followEvents(send, `${runPath(id)}/events`, retry, options),
    output: async (id, stream, { offset, follow, signal } = {}) => call(`${runPath(id)}/output/${stream}${query({ offset, follow })}`, { signal }),
    diff: async (id, { signal } = {}) => callFor(Diff, `${runPath(id)}/diff`, { signal }),
    async artifact(id, name, { signal } = {}) {
      const problem = relativePathProblem(name);
      if (problem)
        throw invalid("The artifact's name", [{ path: "/name", message: problem }]);
      return call(`${runPath(id)}/artifacts/${name.split("/").map(encodeURIComponent).join("/")}`, { signal });
    },
    cancelRun: async (id, { signal } = {}) => callFor(Run, `${runPath(id)}/cancel`, { method: "POST", signal }),
    async deleteRun(id, { signal } = {}) {
      await call(runPath(id), { method: "DELETE", signal });
    }
  };
  return client;
}
function query(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined);
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text && `?${text}`;
}

export { Strict, OneOf, Nullable, TasukuError2, errorCode, errorMessage, modelApiUrl, DEFAULT_TIMEOUT_SECONDS, isFinished2, outputBytes2, DEFAULT_RETRY, sleep, withRetries, parseRetryAfter, readBounded, fieldErrors, invalid, connectionError, parseJson, checkReply, isHostPattern, normalizeHost, hostMatches, createClient2 };
