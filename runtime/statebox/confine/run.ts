// Runs a command in a sandbox under the server's confinement. This process stays outside: it holds the secrets and
// the proxy, relays the terminal, and does statebox's work on the command's behalf.

import { mkdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openRunNetwork } from "../../egress/run-network.ts";
import { markInUse } from "../../files/lock.ts";
import { freezeDescendants } from "../../process/freeze.ts";
import { findProgram } from "../../process/launcher/step-spawn.ts";
import type { Step } from "../../process/launcher/types.ts";
import { findDescendants } from "../../process/process-tree.ts";
import { ownExecutable, sourceCommand } from "../../process/self.ts";
import { shellQuote } from "../../protocol/wording.ts";
import { type Reporter, uncancellable } from "../context.ts";
import type { Sandbox } from "../ledger/records.ts";
import { lockSandbox, type Project, projectIn } from "../project.ts";
import { forkFiles } from "../sandboxes/forks.ts";
import { confinedMark, findSandbox, sandboxPaths } from "../sandboxes/lookup.ts";
import { activationVariables } from "../worktree/packages/activation.ts";
import { recordCommand, servePauses } from "./commands.ts";
import { disarm } from "./disarm.ts";
import { statusOf } from "./errand.ts";
import { baseVariables, openLauncher } from "./launch.ts";
import { exchangeCommits, gitWrapper, sharedObjects, warnOfOtherCommits } from "./own-git.ts";
import { SOCKET_VARIABLE } from "./parent.ts";
import { confinedPaths, foldersOf } from "./paths.ts";
import { whilePaused } from "./pause.ts";
import { prepareSandbox } from "./prepare.ts";
import type { Access } from "./request.ts";
import { serveOperations } from "./serve.ts";
import { attachStreams } from "./streams.ts";

export interface ConfinedCommand {
  argv: string[];
  env: Record<string, string> | undefined;
  /** For a command without the terminal. `folder` is one more that it may write to. */
  piped: (Pick<Step, "stdin" | "onOutput"> & { folder?: string | undefined }) | undefined;
}

const MAX_REFUSED_HOSTS = 10;

export async function runConfined(
  project: Project,
  found: Sandbox,
  access: Access,
  command: ConfinedCommand,
): Promise<number> {
  const sandbox = await whilePaused(project, [found], () => prepareSandbox(project, found));
  // A rewind or a sync changes the record while the command runs.
  const settle = async (reporter: Reporter): Promise<void> => {
    const [own, present] = [uncancellable({ ...project, reporter }), findSandbox(project, sandbox.id)];
    await whilePaused(own, [present], async () => {
      await disarm(own, present);
      await exchangeCommits(own, present);
    });
  };
  await settle(project.reporter);
  const refused = new Set<string>();
  // Kept until the commits are out, so that a later statebox takes them if this one is killed.
  await using record = recordCommand(project, sandbox);
  try {
    return await launch(project, sandbox, access, command, { settle, refused, folder: record.folder });
  } catch (error) {
    // Stopped just before its start, it ends as it would have just after.
    if (project.signal.aborted && error === project.signal.reason) return statusOf({ code: null, signal: "SIGTERM" });
    throw error;
  } finally {
    using _ = project.processSignals?.defer();
    await settle(project.reporter);
    await warnOfOtherCommits(project, sandbox);
    if (refused.size > 0) {
      const message = `The command was refused ${[...refused].join(", ")}. --allow HOST opens a host, and --allow-private RANGE a private address.`;
      project.reporter.warn({ code: "egress_refused", message });
    }
  }
}

async function launch(
  project: Project,
  sandbox: Sandbox,
  { request, read, write, privateRanges }: Access,
  { argv, piped, ...command }: ConfinedCommand,
  { settle, refused, folder }: { settle(reporter: Reporter): Promise<void>; refused: Set<string>; folder: string },
): Promise<number> {
  const paths = confinedPaths(project, sandbox);
  const worktree = realpathSync(sandboxPaths(project, sandbox).worktree);
  const cwd = projectIn(project, worktree);
  await using cleanup = new AsyncDisposableStack();
  // Under the sandbox's lock, so that it does not start in the middle of a rewind or a promote.
  {
    using _ = await lockSandbox(project, sandbox.id);
    cleanup.use(markInUse(confinedMark(project, sandbox.id)));
  }
  const [tmp, given] = [join(folder, "tmp"), join(folder, "given")];
  mkdirSync(tmp);
  const network = cleanup.use(
    await openRunNetwork({
      request,
      folder: given,
      privateRanges,
      extraCaFile: process.env.NODE_EXTRA_CA_CERTS || undefined,
      ownPort: Number(sandbox.env.PORT),
      onDecision: ({ host, allowed }) => void (!allowed && refused.size < MAX_REFUSED_HOSTS && refused.add(host)),
    }),
  );
  network.warnings.forEach(project.reporter.warn);

  const own = {
    ...baseVariables(paths.home, tmp),
    ...activationVariables(project, worktree),
    ...sandbox.env,
    ...command.env,
  };
  const PATH = `${writeTools(given, worktree, paths.git)}:${own.PATH}`;
  const socket = join(tmp, "statebox.sock");
  // IS_SANDBOX lets Claude Code skip its permission prompts as root too.
  const added = { PATH, STATEBOX_PATH: PATH, PWD: cwd, IS_SANDBOX: "1", [SOCKET_VARIABLE]: socket };
  const variables = network.variables("command", { ...own, ...added });
  const env = { ...variables.env, ...variables.secrets };
  // A shell may stand before the command, and would report this as the command's own failure.
  findProgram(argv[0] ?? "", { argv, cwd, env });
  network.enter("command");

  const launcher = cleanup.use(openLauncher(project));
  const guarded = (reporter: Reporter, operation: () => Promise<unknown>): Promise<unknown> =>
    whilePaused({ ...project, reporter }, [sandbox], async () => {
      await settle(reporter);
      return await operation().finally(() =>
        exchangeCommits(uncancellable({ ...project, reporter }), sandbox, { onlyHandOver: true }),
      );
    });
  const context = { cwd: project.root, onlySandbox: sandbox.id, access: project.access };
  cleanup.use(await serveOperations({ path: socket, context, guarded }));
  const streams = piped
    ? undefined
    : cleanup.use(await attachStreams(project, project.stdio ?? ["ignore", "ignore", "ignore"], given));

  const stop = new AbortController();
  cleanup.use(project.processSignals?.forward((signal) => stop.abort(signal), { all: true }));
  const signal = AbortSignal.any([project.signal, stop.signal, ...(streams ? [streams.unread] : [])]);
  const writable = [worktree, ...foldersOf(forkFiles(project, sandbox)), paths.home, paths.git, tmp];
  let hasEnded = false;
  const freeze = async (): Promise<AsyncDisposable> => {
    // A command that is about to start would escape the pause.
    while (!hasEnded && findDescendants(launcher.pid).length === 0) await Bun.sleep(2);
    return await freezeDescendants(launcher.pid);
  };
  await whilePaused(project, [sandbox], async () => cleanup.use(await servePauses(folder, freeze)));
  const exit = await launcher
    .run(
      {
        argv: [...(streams?.prefix ?? []), ...argv],
        cwd,
        env,
        stdin: piped?.stdin,
        onOutput: (piped ?? streams)?.onOutput ?? (() => {}),
        signal,
      },
      {
        ...network.confinement,
        read: [...network.confinement.read, sharedObjects(project), ...read],
        write: [...writable, ...(piped?.folder ? [piped.folder] : []), ...(streams?.devices ?? []), ...write],
        startsHelper: true,
      },
    )
    .finally(() => {
      hasEnded = true;
    });
  return statusOf(stop.signal.aborted ? { code: null, signal: stop.signal.reason } : exit);
}

/** Returns the folder that holds the command's `git` and `statebox`. */
function writeTools(given: string, worktree: string, gitDir: string): string {
  const bin = join(given, "bin");
  mkdirSync(bin);
  const write = (name: string, text: string): void => writeFileSync(join(bin, name), text, { mode: 0o755 });
  write("git", gitWrapper(Bun.which("git") ?? "/usr/bin/git", worktree, gitDir));
  const fromSource = sourceCommand("statebox.ts");
  if (fromSource) write("statebox", `#!/bin/sh\nexec ${fromSource.map(shellQuote).join(" ")} "$@"\n`);
  else symlinkSync(ownExecutable, join(bin, "statebox"));
  return bin;
}
