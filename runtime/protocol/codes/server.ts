import type { Area } from "./area.ts";

export const SERVER = {
  title: "Server and requests",
  codes: {
    invalid_setting: {
      cause: "A setting of the server or the Worker has a value that can't be used.",
      remedy: "Correct the variable that the message names.",
    },
    cannot_listen: {
      cause: "The server can't listen on its address, usually because the port is taken.",
      remedy: "Set `TASUKU_RUNTIME_HOST` or `TASUKU_RUNTIME_PORT`. For `statebox ui`, give another `--port`.",
    },
    workspace_in_use: {
      cause: "Another server is using the same workspace.",
      remedy: "Stop it, or set `TASUKU_RUNTIME_WORKSPACE` to another folder.",
    },
    isolation_unavailable: {
      cause: "The kernel or container lacks a feature that confining a run needs.",
      remedy: "Use a host that has what the message lists. If you trust every run, set `TASUKU_RUNTIME_ISOLATION=off`.",
    },
    unauthorized: {
      cause: "The bearer token, or a provider's API key, is missing or wrong.",
      remedy: "Send the token that the server was started with, or correct the key.",
    },
    not_found: {
      cause: "There is no such route.",
      remedy: "`GET /openapi.json` lists the routes.",
    },
    method_not_allowed: {
      cause: "The route does not take this HTTP method.",
      remedy: "Use a method that `GET /openapi.json` lists for it.",
    },
    invalid_json: {
      cause: "The request body is not valid JSON in UTF-8.",
      remedy: "Correct the body.",
    },
    invalid_request: {
      cause: "A field, parameter or header has a value that is not allowed.",
      remedy: "Correct each field that `errors` lists.",
    },
    incomplete_body: {
      cause: "The connection ended before the whole body arrived.",
      remedy: "Send the request again.",
    },
    invalid_range: {
      cause: "`Content-Range` is malformed, or does not match the length of the body.",
      remedy: "Send `bytes FIRST-LAST/TOTAL` with exactly those bytes.",
    },
    range_conflict: {
      cause: "A part of an upload does not fit with the earlier parts.",
      remedy: "Upload again from the first byte.",
    },
    wrong_length: {
      cause: "Content sent to the Worker's storage is not as long as was announced.",
      remedy: "Send it again with the right length.",
    },
    digest_mismatch: {
      cause: "An upload or a downloaded artifact does not have the SHA-256 that it should.",
      remedy: "Check the digest, and transfer it again.",
    },
    blob_not_found: {
      cause: "The server has no blob with this digest.",
      remedy: "Upload it with `PUT /v1/blobs/:sha256`.",
    },
    unknown_blob: {
      cause: "A run request names a blob that was never uploaded, or has expired.",
      remedy: "Upload it, and submit the run again.",
    },
    run_not_found: {
      cause: "There is no run with this id. It may have been deleted, or have expired.",
      remedy: "Check the id. `GET /v1/runs` lists the runs.",
    },
    id_conflict: {
      cause: "A run with this id exists, and was made from a different request.",
      remedy: "Use a new id, or send the same request.",
    },
    instance_changed: {
      cause: "The server was replaced since the client's first attempt, so a retry could run the work twice.",
      remedy: "Check whether the first attempt had any effect, then submit again.",
    },
    at_capacity: {
      cause:
        "Every slot is taken, the queue is full or the wait in it ran out, or the provider's quota or rate limit is reached.",
      remedy: "Try again after `Retry-After`, set or raise `queue_seconds`, or use another host.",
    },
    draining: {
      cause: "The server is stopping, and starts no new run.",
      remedy: "Try again once it has restarted, or use another host.",
    },
    unavailable: {
      cause: "The Worker could not reach its own storage or objects for a moment.",
      remedy: "Try again after `Retry-After`.",
    },
    egress_not_enforceable: {
      cause: "The host can't enforce the network rules that the run asks for.",
      remedy: "Change the run's `egress` as the message says, or use a host that can enforce it.",
    },
    diff_unavailable: {
      cause: "The run has no diff yet, failed before it had one, or its diff can't be read.",
      remedy: "If the run is active, ask again later. Otherwise read its `error` and `warnings`.",
    },
    run_not_running: {
      cause: "A file was asked of a run that has not started, or whose command has ended.",
      remedy: "Ask while its state is `running`. To read a file afterwards, name it in `outputs`.",
    },
    run_file_not_found: {
      cause: "The run's worktree has no file at this path.",
      remedy: "Give the path from the top of the worktree, or ask again once the run has written it.",
    },
    run_file_not_readable: {
      cause: "The path is a folder, a link or a special file, leads through a link, or may not be read.",
      remedy: "Ask for a regular file by its real path.",
    },
    artifact_not_found: {
      cause: "The run has no artifact of this name, or has not finished.",
      remedy: "Wait for the run to end, and use a name from its `artifacts`.",
    },
    artifact_withheld: {
      cause: "The artifact held one of the run's secrets, and was not kept.",
      remedy: "Run again without writing the secret to a file or the database.",
    },
  },
} satisfies Area;
