// `npm start`: a server on loopback with a generated token, and a command that tries it.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { reportError } from "../runtime/cli/terminal/errors.ts";
import { probeIsolation } from "../runtime/process/confinement/isolation.ts";
import { errorMessage } from "../runtime/protocol/errors.ts";
import { stateFolder } from "../runtime/server/settings.ts";

const root = join(import.meta.dir, "..");
const { env } = process;
const say = (text: string): void => void process.stderr.write(`${text}\n`);
const quoted = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/**
 * The token is kept in a file, so that the printed command holds no secret and still works after a
 * restart.
 */
function ensureToken(): void {
  if (env.TASUKU_RUNTIME_TOKEN || env.TASUKU_RUNTIME_TOKEN_FILE) return;
  const path = join(stateFolder(env), "token");
  mkdirSync(stateFolder(env), { recursive: true, mode: 0o700 });
  const token = Buffer.from(crypto.getRandomValues(new Uint8Array(32))).toString("hex");
  if (!existsSync(path)) writeFileSync(path, `${token}\n`, { mode: 0o600 });
  env.TASUKU_RUNTIME_TOKEN_FILE = path;
}

function chooseIsolation(): void {
  if (env.TASUKU_RUNTIME_ISOLATION) return;
  try {
    probeIsolation("enforce");
  } catch (error) {
    say(errorMessage(error));
    say(
      "Serving on loopback with isolation off: a run can do whatever you can. Give it only commands that you trust.\n",
    );
    env.TASUKU_RUNTIME_ISOLATION = "off";
    env.TASUKU_RUNTIME_HOST = "127.0.0.1";
  }
}

function exampleCommand(url: string): string {
  const tokenFile = env.TASUKU_RUNTIME_TOKEN_FILE;
  const here = (path: string): string => quoted(join(root, path));
  const token = tokenFile ? `TASUKU_RUNTIME_TOKEN_FILE=${quoted(tokenFile)} ` : "";
  const places = `--repo ${here(".")} --db ${here("examples/dev.db")}`;
  return `${token}${here("runtime/bin/tasuku-runtime")} run --url ${url} ${places} -- sh examples/scripts/agent_stub.sh`;
}

try {
  ensureToken();
  chooseIsolation();
  const { serve } = await import("../runtime/cli/server/serve.ts");
  await serve((url) =>
    say(`\nServing on ${url}. In another terminal, run the example app in a sandbox:\n\n  ${exampleCommand(url)}\n`),
  );
} catch (error) {
  process.exit(reportError(error));
}
