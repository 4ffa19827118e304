// A bot for an npm project. It has Claude Code do a task, runs the tests, and sends each failure
// back to the same conversation. It publishes nothing: the result is a git bundle to review.
import { createHash } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { parseArgs } from "node:util";
import { createClient } from "tasuku-runtime/client";

const MAX_TURNS = 3;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { allow: { type: "string", multiple: true, default: [] }, out: { type: "string", default: "work.bundle" } },
});
const [url, task] = positionals;
const { TASUKU_RUNTIME_URL, TASUKU_RUNTIME_TOKEN, ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL, GIT_TOKEN } = process.env;
if (positionals.length !== 2 || !TASUKU_RUNTIME_TOKEN || !ANTHROPIC_API_KEY) {
  console.error("Usage: node bot.mjs [--allow HOST]... [--out FILE] REPOSITORY_URL TASK");
  console.error("It needs TASUKU_RUNTIME_TOKEN and ANTHROPIC_API_KEY, and GIT_TOKEN for a private repository.");
  process.exit(2);
}
const client = createClient({ url: TASUKU_RUNTIME_URL ?? "http://127.0.0.1:8787", token: TASUKU_RUNTIME_TOKEN });

/** A host that can't keep a cache says so, and every turn then installs afresh. */
function start(request) {
  return client.createRun(request).catch((error) => {
    if (!error.errors?.some(({ path }) => path === "/cache")) throw error;
    return client.createRun({ ...request, cache: undefined });
  });
}

/** Runs one turn to its end. With `earlier`, it goes on from that run's work and conversation. */
async function takeTurn(prompt, earlier) {
  const { id } = await start({
    // Repeated on every turn, since a host that starts a new container fetches it again.
    repository: { url, token: GIT_TOKEN },
    from: earlier && { run: earlier.id },
    setup: [["npm", "ci"]],
    cache: { scope: url, key_files: ["package-lock.json"], paths: ["node_modules"] },
    agent: {
      name: "claude",
      prompt,
      base_url: ANTHROPIC_BASE_URL,
      keep_session: true,
      resume: earlier !== undefined,
      max_turns: 50,
    },
    checks: [{ name: "test", command: ["npm", "test"] }],
    secrets: { ANTHROPIC_API_KEY },
    egress: { tier: "allowlist", allow: values.allow },
    queue_seconds: 600,
  });
  for await (const event of client.events(id)) {
    // The agent's text is quoted, so that it can't hold a control sequence for your terminal.
    if (event.type === "agent" && event.kind === "message") console.log(`  ${JSON.stringify(event.text)}`);
  }
  return client.getRun(id);
}

async function saveBundle(run) {
  const artifact = run.artifacts.find(({ name }) => name === "changes.bundle");
  if (!artifact) throw new Error(run.withheld_artifacts ? "The work holds a secret." : "The run has no commits.");
  const bytes = new Uint8Array(await (await client.artifact(run.id, artifact.name)).arrayBuffer());
  if (createHash("sha256").update(bytes).digest("hex") !== artifact.sha256) throw new Error("The download is damaged.");
  await writeFile(values.out, bytes);
  console.log(`To review it in a clone: git fetch ${values.out} && git diff ${run.base_commit} FETCH_HEAD`);
}

async function work() {
  let prompt = task;
  let run;
  for (let turn = 1; turn <= MAX_TURNS; turn++) {
    run = await takeTurn(prompt, run);
    for (const { message } of run.warnings) console.error(`Warning: ${message}`);
    if (run.state !== "completed") throw new Error(`Turn ${turn}: ${run.error?.message ?? run.state}`);
    const failed = run.checks.find(({ passed }) => !passed);
    console.log(`Turn ${turn}: cache ${run.cache ?? "not kept"}, tests ${failed ? "failed" : "passed"}`);
    if (!failed) return saveBundle(run);
    prompt = `The tests fail. Find the cause and fix it.\n\n${failed.tail}`;
  }
  throw new Error(`The tests still fail after ${MAX_TURNS} turns. The work so far is in the run ${run.id}.`);
}

await work().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
