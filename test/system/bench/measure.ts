import { readFileSync } from "node:fs";

export const ROUNDS = Number(process.env.TASUKU_BENCH_ROUNDS ?? 5);

export function median(values) {
  const sorted = values.toSorted((left, right) => left - right);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Runs a program to its end, and gives its time and its output. Throws if it fails. */
export async function timeProgram(argv, { keepOutput = true, ...options } = {}) {
  const start = performance.now();
  const child = Bun.spawn(argv, { ...options, stdio: ["ignore", keepOutput ? "pipe" : "ignore", "pipe"] });
  const [stdout, stderr, code] = await Promise.all([child.stdout?.text(), child.stderr.text(), child.exited]);
  const ms = performance.now() - start;
  if (code !== 0) throw new Error(`${argv.join(" ")} exited with ${code}: ${stderr}`);
  return { ms, stdout };
}

/** The peaks of a process and its living descendants, added up. Pages that they share count more than once. */
function peakOfFamily(pid, parentCommand) {
  try {
    const command = readFileSync(`/proc/${pid}/cmdline`, "utf8");
    // Until it has started its own program, a child shows its parent's memory.
    if (command === parentCommand) return 0;
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g) ?? [];
    return children.reduce((sum, child) => sum + peakOfFamily(child, command), peakMegabytes(pid));
  } catch {
    return 0;
  }
}

/** The most memory that a program and its children held together, looked at every millisecond. */
export async function measureMemory(argv, options) {
  const start = performance.now();
  const child = Bun.spawn(argv, { ...options, stdio: ["ignore", "ignore", "inherit"] });
  let megabytes = 0;
  while (child.exitCode === null && child.signalCode === null) {
    megabytes = Math.max(megabytes, peakOfFamily(child.pid));
    await Bun.sleep(1);
  }
  requireEqual([child.exitCode, megabytes > 0], [0, true], `Exit status and memory of ${argv.join(" ")}`);
  return { ms: performance.now() - start, megabytes };
}

export async function timeCall(call) {
  const start = performance.now();
  await call();
  return performance.now() - start;
}

/** Ours and the peer take turns, so that a change in the machine's load meets both. The first turn only warms up. */
export async function inTurns(ours, peer, rounds = ROUNDS) {
  const times = { ours: [], peer: [] };
  for (let round = 0; round <= rounds; round++) {
    const [mine, theirs] = [await ours(round), await peer(round)];
    if (round === 0) continue;
    times.ours.push(mine);
    times.peer.push(theirs);
  }
  return { ours: median(times.ours), peer: median(times.peer) };
}

export function peakMegabytes(pid) {
  return (Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) * 1024) / 1e6;
}

export const ms = (value) => `${value.toFixed(value < 20 ? 1 : 0)} ms`;
export const mb = (value) => `${value.toFixed(0)} MB`;

export function report(measure, ours, peer, ratio, target, isMet) {
  const verdict = isMet === undefined ? "" : isMet ? "met" : "MISSED";
  console.log(`| ${[measure, ours, peer, ratio, target, verdict].join(" | ")} |`);
}

/** `limit` is the largest share of the peer's time that meets the target. */
export function reportTimes(measure, { ours, peer }, peerName, limit) {
  const target = limit === undefined ? "" : `ratio ≤ ${limit}`;
  report(
    measure,
    ms(ours),
    `${peerName}: ${ms(peer)}`,
    (ours / peer).toFixed(2),
    target,
    limit && ours / peer <= limit,
  );
}

/** A figure counts only if the work behind it was right. */
export function requireEqual(actual, expected, what) {
  if (!Bun.deepEquals(actual, expected))
    throw new Error(`${what}: ${JSON.stringify(actual)}, not ${JSON.stringify(expected)}`);
}
