import { chmodSync, readdirSync, statSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { createParser } from "eventsource-parser";
import { freePort } from "../../../runtime/process/free-port.ts";
import { createClient, outputBytes } from "../../../runtime/protocol/client.ts";
import { openIdleReaders } from "../../support/idle-readers.ts";
import { cleanEnv } from "../../support/programs.ts";
import { scratch } from "../../support/scratch.ts";
import { installTools } from "../../support/tools.ts";
import {
  inTurns,
  mb,
  median,
  ms,
  peakMegabytes,
  ROUNDS,
  report,
  reportTimes,
  requireEqual,
  timeCall,
  timeProgram,
} from "./measure.ts";
import { releasedBinaries } from "./released.ts";

const TOKEN = "a-token-for-the-benchmark";
const OUTPUT_BYTES = 100_000_000;
const FLOOD = ["-c", `yes "a line of ordinary output, such as a build prints" | head -c ${OUTPUT_BYTES}`];
/** Long enough for a server to finish whatever it does after a reply. */
const IDLE_MS = 300;

function rivetProgram() {
  const folder = installTools("test/system/bench/peer");
  const program = join(
    folder,
    "node_modules",
    `@sandbox-agent/cli-${process.platform}-${process.arch}`,
    "bin",
    "sandbox-agent",
  );
  chmodSync(program, 0o755);
  return program;
}

const isListening = (port) =>
  new Promise((resolve) => {
    const socket = connect(port, "127.0.0.1", () => resolve(socket.destroy())).on("error", () => resolve(false));
  });

async function start(argv, port, env, healthPath) {
  const url = `http://127.0.0.1:${port}`;
  const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
  const call = (path, body) =>
    fetch(url + path, { headers, ...(body && { method: "POST", body: JSON.stringify(body) }) });
  const began = performance.now();
  const child = Bun.spawn(argv, { env, stdio: ["ignore", "ignore", "ignore"] });
  while (!(await isListening(port))) {
    if (child.exitCode !== null) throw new Error(`${argv.join(" ")} exited with ${child.exitCode}`);
    await Bun.sleep(1);
  }
  requireEqual((await call(healthPath)).status, 200, "Health");
  const startMs = performance.now() - began;
  return { url, call, env, pid: child.pid, startMs, [Symbol.asyncDispose]: () => child.kill() ?? child.exited };
}

function startOurs(bin) {
  const port = freePort();
  const settings = {
    TASUKU_RUNTIME_TOKEN: TOKEN,
    TASUKU_RUNTIME_PORT: String(port),
    TASUKU_RUNTIME_WORKSPACE: scratch("ws"),
  };
  return start([join(bin, "tasuku-runtime"), "serve"], port, cleanEnv(settings), "/healthz");
}

function startRivet(program) {
  const port = freePort();
  const argv = [program, "server", "--host", "127.0.0.1", "--port", String(port), "--token", TOKEN, "--no-telemetry"];
  return start(argv, port, cleanEnv(), "/v1/health");
}

export async function benchServer(bin) {
  const rivet = rivetProgram();
  const startTime = async (starting) => {
    await using server = await starting;
    return server.startMs;
  };
  const starts = await inTurns(
    () => startTime(startOurs(bin)),
    () => startTime(startRivet(rivet)),
    4 * ROUNDS,
  );
  reportTimes("Server start to first healthy reply", starts, "Rivet", 1);
  await benchShortRuns(bin, rivet);
  await benchOutput(bin, rivet);
  await benchIdleReaders(bin, await releasedBinaries());
}

/** The slowest `/healthz` of five seconds, and the peak memory, while 300 readers of 16 MiB of output read nothing. */
async function besideIdleReaders(bin) {
  await using server = await startOurs(bin);
  const run = await (await server.call("/v1/runs?wait=true", { command: ["sh", ...FLOOD] })).json();
  requireEqual(run.stdout.truncated, true, "A full stream");
  await using readers = await openIdleReaders({ url: server.url, token: TOKEN }, `/v1/runs/${run.id}/events`, 300);
  let slowest = 0;
  for (const end = Date.now() + 5000; Date.now() < end; await Bun.sleep(5)) {
    slowest = Math.max(slowest, await timeCall(async () => (await server.call("/healthz")).json()));
  }
  await readers.answered;
  return { slowest, megabytes: peakMegabytes(server.pid) };
}

export async function benchIdleReaders(bin, released) {
  const [ours, peer] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    ours.push(await besideIdleReaders(bin));
    peer.push(await besideIdleReaders(released));
  }
  const medians = (key) => ({
    ours: median(ours.map((each) => each[key])),
    peer: median(peer.map((each) => each[key])),
  });
  reportTimes("The slowest `/healthz` beside 300 idle readers", medians("slowest"), "the first release", 0.1);
  const peak = medians("megabytes");
  const ratio = peak.ours / peak.peer;
  const beside = `the first release: ${mb(peak.peer)}`;
  report("The server's peak memory meanwhile", mb(peak.ours), beside, ratio.toFixed(2), "ratio ≤ 0.5", ratio <= 0.5);
}

async function benchShortRuns(bin, rivet) {
  await using ours = await startOurs(bin);
  await using peer = await startRivet(rivet);
  const mine = () =>
    timeCall(async () =>
      requireEqual(
        (await (await ours.call("/v1/runs?wait=true", { command: ["true"] })).json()).state,
        "completed",
        "State",
      ),
    );
  const theirs = () =>
    timeCall(async () =>
      requireEqual((await (await peer.call("/v1/processes/run", { command: "true" })).json()).exitCode, 0, "Exit"),
    );
  const whenIdle = (run) => () => Bun.sleep(IDLE_MS).then(run);
  const mean = (run) => async () =>
    (await timeCall(() => Array.from({ length: 100 }).reduce((last) => last.then(run), Promise.resolve()))) / 100;
  reportTimes(
    "A confined run of `true`, idle server",
    await inTurns(whenIdle(mine), whenIdle(theirs), 6 * ROUNDS),
    "Rivet, unconfined",
    15,
  );
  reportTimes("The same, 100 back to back, each", await inTurns(mean(mine), mean(theirs)), "Rivet, unconfined");
}

async function benchOutput(bin, rivet) {
  await using ours = await startOurs(bin);
  const client = createClient({ url: ours.url, token: TOKEN });
  let received = 0;
  const time = await timeCall(async () => {
    const run = await client.createRun({ command: ["sh", ...FLOOD], max_output_bytes: OUTPUT_BYTES });
    for await (const event of client.events(run.id)) if (event.type === "output") received += outputBytes(event).length;
  });

  await using peer = await startRivet(rivet);
  // The pause lets the reader connect first, since Rivet keeps only the end of earlier output.
  const { id } = await (
    await peer.call("/v1/processes", { command: "sh", args: ["-c", `sleep 0.3; ${FLOOD[1]}`] })
  ).json();
  let peerReceived = 0;
  const parser = createParser({
    onEvent: ({ data }) => (peerReceived += Buffer.byteLength(JSON.parse(data).data, "base64")),
  });
  const reader = (await peer.call(`/v1/processes/${id}/logs?follow=true`)).body
    .pipeThrough(new TextDecoderStream())
    .getReader();
  // Its stream has no end, so a silence stands for one.
  const next = () => Promise.race([reader.read(), Bun.sleep(2000)]);
  for (let chunk = await next(); chunk?.value; chunk = await next()) parser.feed(chunk.value);
  await reader.cancel();

  const share = (bytes) => `${Math.floor((100 * bytes) / OUTPUT_BYTES)}%`;
  report(
    "100 MB of output followed live: received",
    `${share(received)} in ${ms(time)}`,
    `Rivet: ${share(peerReceived)}`,
    "",
    "every byte",
    received === OUTPUT_BYTES,
  );
  const peak = peakMegabytes(ours.pid);
  report(
    "The server's peak memory meanwhile",
    mb(peak),
    `Rivet: ${mb(peakMegabytes(peer.pid))}`,
    "",
    "under 100 MB",
    peak < 100,
  );
}

export async function benchRepeatedRun(bin, { folder, database }) {
  await using server = await startOurs(bin);
  const argv = [join(bin, "tasuku-runtime"), "run", "--repo", folder, "--db", database, "--", "true"];
  const { HOME, TASUKU_RUNTIME_WORKSPACE: workspace } = server.env;
  // A file that was made again would have a new inode.
  const stored = () =>
    [join(HOME, ".cache"), join(workspace, "blobs"), join(workspace, "mirrors")].flatMap((root) =>
      readdirSync(root, { recursive: true })
        .sort()
        .map((name) => `${name} ${statSync(join(root, name)).ino}`),
    );
  const first = await timeProgram(argv, { env: server.env });
  const before = stored();
  const { ours } = await inTurns(
    async () => (await timeProgram(argv, { env: server.env })).ms,
    () => 0,
    3,
  );
  const target = "nothing cloned, uploaded or vacuumed again";
  report(
    "`tasuku-runtime run` on inputs seen before",
    ms(ours),
    `the first: ${ms(first.ms)}`,
    (ours / first.ms).toFixed(2),
    target,
    Bun.deepEquals(stored(), before),
  );
}
