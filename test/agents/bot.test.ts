// examples/bot on Node, with the real Claude Code and npm in confined runs. Only the model is a stand-in.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { invalid } from "../../runtime/protocol/validate.ts";
import { lacksAgents, startAgentServer } from "../support/agents.ts";
import { startGitHost } from "../support/git-host.ts";
import { startModelApi } from "../support/model-api.ts";
import { cleanEnv, exec, git, makeRepository } from "../support/programs.ts";
import { projectRoot, scratch } from "../support/scratch.ts";

const dependencies = { factor: "file:vendor/factor" };
const PROJECT = {
  ".npmrc": "offline=true\nupdate-notifier=false\naudit=false\nfund=false\n",
  "package.json": JSON.stringify({ dependencies, scripts: { test: "node test.js" } }),
  "package-lock.json": JSON.stringify({
    lockfileVersion: 3,
    packages: {
      "": { dependencies },
      "node_modules/factor": { resolved: "vendor/factor", link: true },
      "vendor/factor": { version: "1.0.0" },
    },
  }),
  "vendor/factor/package.json": JSON.stringify({ name: "factor", version: "1.0.0" }),
  "vendor/factor/index.js": "module.exports = 2;\n",
  "test.js": 'const got = require("./double.js")(5);\nif (got !== 10) throw new Error(`double(5) gave ${got}`);\n',
};

/** Passes everything on to `server`, but refuses `cache` as the Worker does. */
function withoutCache(server) {
  const fetchFrom = async (request) => {
    const body = request.method === "POST" ? await request.text() : undefined;
    if (body && JSON.parse(body).cache) {
      return invalid("The request", [{ path: "/cache", message: "can't be kept here" }]).toResponse();
    }
    const { pathname, search } = new URL(request.url);
    return fetch(server.url + pathname + search, { method: request.method, headers: request.headers, body });
  };
  return Bun.serve({ hostname: "127.0.0.1", port: 0, idleTimeout: 0, fetch: fetchFrom });
}

test.skipIf(lacksAgents()).each([
  ["miss", "hit"],
  ["not kept", "not kept"],
])(
  "the bot does a task (cache %s), and fixes its failing check in a second turn of the same conversation (cache %s)",
  async (first, second) => {
    // A cached path needs no rule of its own to stay out of the work.
    const repository = makeRepository(first === "miss" ? PROJECT : { ...PROJECT, ".gitignore": "node_modules\n" });
    using host = startGitHost(repository, { tokens: ["an-invented-token"] });
    const write = (sign, subject) =>
      `echo 'module.exports = (n) => n ${sign} require("factor");' > double.js && git add -A && git commit -qm '${subject}'`;
    const steps = [write("+", "Add double")];
    // The model has a fix only once it is told how the test failed.
    const onRequest = () => {
      if (JSON.stringify(api.requests.at(-1).body).includes("double(5) gave 7")) steps[1] = write("*", "Fix double");
    };
    await using api = startModelApi({ steps, onRequest });
    await using server = await startAgentServer();
    using refusing = withoutCache(server);
    const bundle = join(scratch(), "work.bundle");
    const env = cleanEnv({
      TASUKU_RUNTIME_URL: first === "miss" ? server.url : refusing.url.origin,
      TASUKU_RUNTIME_TOKEN: server.token,
      ANTHROPIC_API_KEY: api.key,
      ANTHROPIC_BASE_URL: api.url,
      GIT_TOKEN: "an-invented-token",
    });
    const bot = ["node", join(projectRoot, "examples/bot/bot.mjs"), "--out", bundle, host.url, "Write double.js"];
    const { code, stdout, stderr } = await exec(bot, { env });

    expect([code, stderr]).toEqual([0, ""]);
    expect(stdout.match(/^Turn.*/gm)).toEqual([
      `Turn 1: cache ${first}, tests failed`,
      `Turn 2: cache ${second}, tests passed`,
    ]);
    expect(JSON.stringify(api.requests.at(-1).body.messages)).toMatch(
      /Write double\.js.*Add double.*double\(5\) gave 7/,
    );
    git(repository, "fetch", "--quiet", bundle);
    expect(git(repository, "log", "--format=%s", "main..FETCH_HEAD")).toBe("Fix double\nAdd double");
    expect(git(repository, "diff", "--name-only", "main", "FETCH_HEAD")).toBe("double.js");
  },
  600_000,
);
