// Answers the statebox inside a confined command, for as long as that command runs. The caller is not trusted: it
// chooses an operation from a closed list and its input, but never the folder, the sandbox or an answer to a question.
import { createServer, type Socket } from "node:net";
import { asObject, parseJson } from "../../agents/fields.ts";
import { splitLines } from "../../agents/lines.ts";
import { toTasukuError } from "../../protocol/errors.ts";
import { type Context, type Reporter, silentReporter } from "../context.ts";
import { checkpointOperation } from "../operations/checkpoint.ts";
import { diffOperation } from "../operations/diff.ts";
import { logOperation } from "../operations/log.ts";
import { migrateOperation } from "../operations/migrate.ts";
import { rewindOperation } from "../operations/rewind.ts";
import { showOperation } from "../operations/show.ts";
import { sqlOperation } from "../operations/sql.ts";
import { stepOperation } from "../operations/step.ts";
import { notOffered, OFFERED, type Offered, type Reply } from "./parent.ts";

const OPERATIONS: Record<Offered, { run(input: never, context: Context): Promise<unknown> }> = {
  checkpoint: checkpointOperation,
  diff: diffOperation,
  log: logOperation,
  migrate: migrateOperation,
  rewind: rewindOperation,
  show: showOperation,
  sql: sqlOperation,
  step: stepOperation,
};

const MAX_REQUEST_BYTES = 16 * 1024 * 1024;
const MAX_CONNECTIONS = 32;

export interface Service {
  path: string;
  context: Pick<Context, "cwd" | "onlySandbox" | "access">;
  /** Runs an operation where the command can't interfere with it. Calls come one at a time. */
  guarded(reporter: Reporter, operation: () => Promise<unknown>): Promise<unknown>;
}

export async function serveOperations({ path, context, guarded }: Service): Promise<AsyncDisposable> {
  const clients = new Set<Socket>();
  let queue = Promise.resolve();

  const answer = async (line: string, send: (reply: Reply) => void, signal: AbortSignal): Promise<void> => {
    const reporter = silentReporter({
      note: (note) => send({ note }),
      warn: (warning) => send({ warning }),
      confirm: (question) => Promise.reject(notOffered(`answer this: ${question}`)),
    });
    try {
      signal.throwIfAborted();
      const request = asObject(parseJson(line));
      const name = OFFERED.find((known) => known === request.name);
      if (!name) throw notOffered("do this");
      const run = (): Promise<unknown> =>
        OPERATIONS[name].run(request.input as never, { ...context, reporter, signal });
      send({ output: await guarded(reporter, run) });
    } catch (thrown) {
      const { code, message, hint, kind } = toTasukuError(thrown);
      send({ error: { code, message, hint, kind } });
    }
  };

  const server = createServer((client) => {
    const left = new AbortController();
    const send = (reply: Reply): void => void client.write(`${JSON.stringify(reply)}\n`);
    let isAsked = false;
    const onLine = (line: string): void => {
      if (!isAsked) queue = queue.then(() => answer(line, send, left.signal)).then(() => void client.end());
      isAsked = true;
    };
    clients.add(client);
    client.on("data", splitLines(MAX_REQUEST_BYTES, onLine, () => client.destroy()).push);
    client.on("error", () => client.destroy());
    client.on("close", () => {
      clients.delete(client);
      left.abort();
    });
    if (clients.size > MAX_CONNECTIONS) client.destroy();
  });
  await new Promise<void>((resolve, reject) => server.on("error", reject).listen(path, resolve));
  return {
    async [Symbol.asyncDispose]() {
      server.close();
      for (const client of clients) client.destroy();
      await queue;
    },
  };
}
