// Runs a program that statebox itself needs in a confined sandbox, such as its migration tool. It gets no network
// and no terminal, and all its processes have ended when this returns.

import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { removeTree } from "../../files/folders.ts";
import type { Exit } from "../../process/launcher/types.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { forkFiles } from "../sandboxes/forks.ts";
import { sandboxPaths } from "../sandboxes/lookup.ts";
import { grantAccess } from "./access.ts";
import { disarm } from "./disarm.ts";
import { baseVariables, openLauncher } from "./launch.ts";
import { confinedPaths, foldersOf } from "./paths.ts";
import { whilePaused } from "./pause.ts";
import { prepareSandbox } from "./prepare.ts";
import type { ConfinedShell } from "./request.ts";

const TAIL_BYTES = 4000;

export interface Errand {
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  read: string[];
  write: string[];
  /** Takes stdout, which is then no part of `output`. */
  onStdout?: ((chunk: Uint8Array) => void) | undefined;
}

export function statusOf({ code, signal }: Exit): number {
  return code ?? 128 + (constants.signals[signal as NodeJS.Signals] ?? 0);
}

/** `output` is the end of what it printed. */
export async function runErrand(project: Project, errand: Errand): Promise<{ code: number; output: string }> {
  const { argv, cwd, read, write, onStdout } = errand;
  await using cleanup = new AsyncDisposableStack();
  const tmp = cleanup.adopt(mkdtempSync(join(tmpdir(), "statebox-")), removeTree);
  const launcher = cleanup.use(openLauncher(project));
  let tail = Buffer.alloc(0);
  const onOutput = (stream: string, chunk: Uint8Array): void => {
    if (stream === "stdout" && onStdout) onStdout(chunk);
    else tail = Buffer.concat([tail, chunk]).subarray(-TAIL_BYTES);
  };
  const env = { ...baseVariables(tmp, tmp), ...errand.env };
  const exit = await launcher.run(
    { argv, cwd, env, onOutput, signal: project.signal },
    { read, write: [...write, tmp] },
  );
  project.signal.throwIfAborted();
  return { code: statusOf(exit), output: stripVTControlCharacters(tail.toString()).trim() };
}

/** For a sandbox's migrations. Throws if this machine can't confine them. */
export async function confinedShell(project: Project, sandbox: Sandbox): Promise<ConfinedShell> {
  const { read, write } = project.access ?? (await grantAccess(project, {}));
  const { worktree } = sandboxPaths(project, sandbox);
  const { home } = confinedPaths(project, sandbox);
  const run: ConfinedShell = async (argv, { cwd, env, databases }) => {
    await prepareSandbox(project, sandbox);
    const folders = foldersOf(databases);
    try {
      const writable = [worktree, home, ...folders, ...write];
      return await runErrand(project, { argv, cwd, env: { HOME: home, ...env }, read, write: writable });
    } finally {
      // A scratch folder holds other copies too, which are read next.
      const forks = foldersOf(forkFiles(project, sandbox));
      for (const folder of folders.filter((path) => !forks.includes(path))) removeLinksIn(folder);
      await disarm(project, sandbox);
    }
  };
  // Others then wait for its end, since it has no socket by which to pause it.
  return (argv, options) => whilePaused(project, [sandbox], () => run(argv, options));
}

function removeLinksIn(folder: string): void {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isSymbolicLink()) rmSync(join(folder, entry.name));
    else if (entry.isDirectory()) removeLinksIn(join(folder, entry.name));
  }
}
