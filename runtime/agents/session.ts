// A conversation as an artifact: one line of ours that names the agent and the session, followed
// by the agent's own file. That file is all that either agent needs to go on in a new home.
import { closeSync, constants, fstatSync, openSync, readFileSync, realpathSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { TasukuError } from "../protocol/errors.ts";
import { requireFormatVersion } from "../protocol/format-version.ts";
import type { SessionFormat } from "./agent.ts";
import { asObject, asText, parseJson } from "./fields.ts";

export const MAX_SESSION_BYTES = 128 * 1024 * 1024;
const SESSION_VERSION = 1;
const MAX_HEADER_BYTES = 1024;
/** An id becomes an argument and part of a file's name, and comes from an untrusted source. */
const SESSION_ID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

export interface SessionStore {
  agent: string;
  format: SessionFormat;
  /** The real path of the agent's folder, taken before the agent could replace it with a link. */
  folder: string;
}

/** Puts the artifact's conversation where the agent looks for it. `bytes` is the size of that file. */
export async function restoreSession(
  { agent, format, folder }: SessionStore,
  artifact: string,
): Promise<{ id: string; bytes: number }> {
  const invalid = (reason: string): TasukuError =>
    new TasukuError("invalid_session", `The session can't be resumed: ${reason}.`, { kind: "usage" });
  const file = Bun.file(artifact);
  if (file.size > MAX_SESSION_BYTES + MAX_HEADER_BYTES) throw invalid("it is over 128 MiB");
  const [firstLine = ""] = (await file.slice(0, MAX_HEADER_BYTES).text()).split("\n", 1);
  const header = asObject(parseJson(firstLine));
  const id = asText(header.session_id);
  if (!SESSION_ID.test(id) || header.version === undefined) throw invalid("it is not the session.jsonl of a run");
  requireFormatVersion(header.version, SESSION_VERSION, "The session");
  if (header.agent !== agent) throw invalid(`it is not a session of ${agent}`);

  const conversation = await file.slice(Buffer.byteLength(firstLine) + 1).text();
  const content = format.forResume?.(conversation) ?? conversation;
  const path = join(folder, format.restoredPath(id));
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, content);
  return { id, bytes: Buffer.byteLength(content) };
}

/** Writes the same conversation as a session of another id, for an agent's folder that may hold the first. */
export async function copyWithNewId(artifact: string, copy: string): Promise<void> {
  const text = await Bun.file(artifact).text();
  const id = asText(asObject(parseJson(text.slice(0, text.indexOf("\n")))).session_id);
  await writeFile(copy, SESSION_ID.test(id) ? text.replaceAll(id, crypto.randomUUID()) : text, { mode: 0o600 });
}

/** The agent's own file, if it is a regular file that no link leads to. The caller closes it. */
export function openSessionFile({ format, folder }: SessionStore, id: string | null): number | undefined {
  if (id === null || !SESSION_ID.test(id)) return undefined;
  try {
    const [path] = new Bun.Glob(format.pattern(id)).scanSync({ cwd: folder, followSymlinks: false });
    if (path === undefined || realpathSync(join(folder, path)) !== join(folder, path)) return undefined;
    const descriptor = openSync(join(folder, path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    if (fstatSync(descriptor).isFile()) return descriptor;
    closeSync(descriptor);
  } catch {
    // The agent may have removed its folder, or made it unreadable.
  }
  return undefined;
}

/** Call this once the agent's processes have all exited. Throws `session_not_kept`. */
export async function saveSession(store: SessionStore, id: string | null, artifact: string): Promise<void> {
  const notKept = (reason: string): TasukuError =>
    new TasukuError("session_not_kept", `The conversation was not kept: ${reason}.`);
  const descriptor = openSessionFile(store, id);
  if (descriptor === undefined) throw notKept(`${store.agent} saved none`);
  try {
    if (fstatSync(descriptor).size > MAX_SESSION_BYTES) throw notKept("it is over 128 MiB");
    const content = readFileSync(descriptor);
    const header = JSON.stringify({ version: SESSION_VERSION, agent: store.agent, session_id: id });
    // An agent that was killed may have left half a line.
    const wholeLines = content.subarray(0, content.lastIndexOf("\n") + 1);
    await mkdir(dirname(artifact), { recursive: true });
    await writeFile(artifact, [Buffer.from(`${header}\n`), wholeLines], { mode: 0o600 });
  } finally {
    closeSync(descriptor);
  }
}
