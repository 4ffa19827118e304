// Kills a statebox command at a random moment of its work.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** Numbers from 0 to 1 that follow from the seed alone. */
export function randomFrom(seed) {
  let drawn = 0;
  return () => new Bun.CryptoHasher("sha256").update(`${seed} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
}

/** SQLite counts a file's transactions in its header. */
function ledgerWrites(app) {
  const bytes = readFileSync(join(app.root, ".statebox/ledger.db"));
  return bytes.readUInt32BE(24);
}

/**
 * Runs the command, and with a `moment` kills it once it has been at work for `moment.ms` after its
 * `moment.writes`-th write to the ledger. A command is at work while it holds its sandbox's lock, whose file only a
 * kill leaves behind: `killed` is true only then. A run that was not killed tells how long it worked, and how often it wrote.
 */
export async function runAndKill(app, args, moment = undefined) {
  const lock = join(app.root, ".statebox/locks/sandbox-foo");
  const first = ledgerWrites(app);
  const child = app.start(args, { detached: true, stdio: ["ignore", "ignore", "pipe"] });
  const until = async (check) => {
    while (child.exitCode === null && child.signalCode === null && !check()) await Bun.sleep(1);
  };
  await until(() => existsSync(lock));
  const start = performance.now();
  if (moment) {
    await until(() => ledgerWrites(app) - first >= moment.writes);
    const due = performance.now() + moment.ms;
    await until(() => performance.now() >= due);
    try {
      if (child.exitCode === null) process.kill(moment.group ? -child.pid : child.pid, "SIGKILL");
    } catch (error) {
      if (error.code !== "ESRCH" && error.code !== "EPERM") throw error;
    }
  }
  await child.exited;
  if (child.signalCode === "SIGKILL") return { killed: existsSync(lock) };
  if (child.exitCode !== 0) return { killed: false, failure: await child.stderr.text() };
  return { killed: false, span: { ms: performance.now() - start, writes: ledgerWrites(app) - first } };
}

/** Half fall anywhere in the work. Half follow a write to the ledger, as the steps that change things are short. */
export function drawMoment(random, span, group) {
  const [kind, first, second] = [random(), random(), random()];
  if (kind < 0.5) return { group, writes: 0, ms: first * span.ms };
  return { group, writes: 1 + Math.floor(first * Math.max(1, span.writes - 1)), ms: second ** 3 * span.ms * 0.15 };
}
