// The confined commands of a sandbox. Each is recorded by a link to its temporary folder, which holds the socket
// that pause.ts describes. A record that outlives its statebox tells a later one what to clean up.
import { lstatSync, mkdirSync, mkdtempSync, readdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { removeTree } from "../../files/folders.ts";
import { errorCode, errorMessage } from "../../protocol/errors.ts";
import type { Sandbox } from "../ledger/records.ts";
import { type Project, refusal } from "../project.ts";
import { disarm } from "./disarm.ts";
import { confinedPaths } from "./paths.ts";

const SOCKET = "pause.sock";
const PAUSED = "paused";
/** Longer than a freeze may take to fail. */
const ANSWER_MS = 15_000;

/** Makes a command's temporary folder. It is not in the project, since a socket's path must be short. */
export function recordCommand(project: Project, sandbox: Sandbox): { folder: string } & AsyncDisposable {
  const { commands } = confinedPaths(project, sandbox);
  mkdirSync(commands, { recursive: true });
  const folder = mkdtempSync(resolve(tmpdir(), "statebox-"));
  const record = join(commands, basename(folder));
  symlinkSync(folder, record);
  return { folder, [Symbol.asyncDispose]: () => forgetCommand(record) };
}

export function commandRecords(project: Project, sandbox: Sandbox): string[] {
  const { commands } = confinedPaths(project, sandbox);
  if (!lstatSync(commands, { throwIfNoEntry: false })) return [];
  return readdirSync(commands).map((name) => join(commands, name));
}

export async function forgetCommand(record: string): Promise<void> {
  if (!lstatSync(record, { throwIfNoEntry: false })) return;
  const folder = readlinkSync(record);
  // After a restart, the name may be another user's.
  if (lstatSync(folder, { throwIfNoEntry: false })?.uid === process.getuid?.()) await removeTree(folder);
  rmSync(record, { force: true });
}

export async function servePauses(folder: string, freeze: () => Promise<AsyncDisposable>): Promise<AsyncDisposable> {
  const clients = new Set<Socket>();
  let queue = Promise.resolve();
  const server = createServer((client) => {
    clients.add(client);
    const left = new Promise((done) => client.on("close", done)).then(() => clients.delete(client));
    client.on("error", () => client.destroy()).resume();
    const hold = async (): Promise<void> => {
      await using _ = await freeze();
      client.write(PAUSED);
      await left;
    };
    queue = queue.then(hold).catch((error: unknown) => void client.end(errorMessage(error)));
  });
  await new Promise<void>((done, fail) => server.on("error", fail).listen(join(folder, SOCKET), done));
  return {
    async [Symbol.asyncDispose]() {
      server.close();
      for (const client of clients) client.destroy();
      await queue;
    },
  };
}

/** The caller holds the sandbox's `pausing` lock. */
export async function pauseCommands(project: Project, sandbox: Sandbox): Promise<Disposable> {
  using connections = new DisposableStack();
  const records = commandRecords(project, sandbox);
  for (const record of records) {
    const answer = await askToPause(record, connections, project.signal);
    project.signal.throwIfAborted();
    if (answer === PAUSED) continue;
    const hint = "Stop any debugger in the sandbox, or end the command, and try again.";
    throw refusal("sandbox_running", `The confined command in ${sandbox.id} could not be paused. ${answer}`, hint);
  }
  if (records.length > 0) await disarm(project, sandbox);
  return connections.move();
}

/** Where nothing listens, the command has ended, or can't start before the lock is released. */
function askToPause(record: string, connections: DisposableStack, signal: AbortSignal): Promise<string> {
  return new Promise((answer) => {
    const path = join(readlinkSync(record), SOCKET);
    const socket = connections.adopt(connect({ path, signal }), (open) => open.destroy());
    connections.adopt(setTimeout(answer, ANSWER_MS, "Its statebox does not answer."), clearTimeout);
    socket.once("data", (chunk) => answer(chunk.toString()));
    socket.on("error", (error) => answer(isGone(error) ? PAUSED : errorMessage(error)));
    socket.on("close", () => answer(PAUSED));
  }).then(String, (error: unknown) => (isGone(error) ? PAUSED : errorMessage(error)));
}

const isGone = (error: unknown): boolean => ["ENOENT", "ECONNREFUSED", "ECONNRESET"].includes(errorCode(error) ?? "");
