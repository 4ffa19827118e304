// What a hosted platform's machine comes down to in its stand-in: a real process with the image's environment.
import { dirname } from "node:path";
import { cleanEnv, tasukuRuntime } from "../../support/programs.ts";
import { scratch } from "../../support/scratch.ts";

/** `tools` is a folder of programs that come before the system's. */
export function startMachine(argv, env, tools = undefined) {
  const base = cleanEnv();
  const child = Bun.spawn(argv, {
    cwd: base.HOME,
    env: {
      ...base,
      ...env,
      PATH: [tools, dirname(tasukuRuntime), base.PATH].filter(Boolean).join(":"),
      TASUKU_RUNTIME_WORKSPACE: scratch("workspace"),
      TASUKU_RUNTIME_HOST: "127.0.0.1",
      TASUKU_RUNTIME_PORT: "0",
    },
    stdio: ["ignore", "pipe", "pipe"],
  });
  let address;
  const read = async (stream) => {
    let log = "";
    for await (const text of stream.pipeThrough(new TextDecoderStream())) {
      log += text;
      address ??= /"address":"([^"]+)"/.exec(log)?.[1];
    }
    return log;
  };
  return {
    get url() {
      if (!address || child.killed) throw new Error("Nothing is listening");
      return address;
    },
    child,
    logs: Promise.all([read(child.stdout), read(child.stderr)]),
    async destroy() {
      child.kill("SIGKILL");
      await child.exited;
    },
  };
}
