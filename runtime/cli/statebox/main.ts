import { CommanderError } from "commander";
import type { Code } from "../../protocol/codes/catalog.ts";
import { errorCode } from "../../protocol/errors.ts";
import { buildProgram } from "./program.ts";

const BAD_USAGE = 2;

/** Returns the exit status. */
export async function main(args: string[]): Promise<number> {
  // It is not a failure if the reader, such as `head`, closes the pipe early.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on("error", (error) => {
      if (errorCode(error) !== "EPIPE" && errorCode(error) !== "EIO") throw error;
    });
  }
  const json = args.slice(0, args.includes("--") ? args.indexOf("--") : undefined).includes("--json");
  let status = 0;
  const program = buildProgram((code) => {
    status = code;
  });
  try {
    if (args[0] === "__complete") await (await import("./completion.ts")).printCandidates(program, args.slice(1));
    else await program.parseAsync(args, { from: "user" });
    return status;
  } catch (error) {
    if (!(error instanceof CommanderError)) return (await import("../terminal/errors.ts")).reportError(error, { json });
    if (error.exitCode === 0) return 0;
    const message = error.code === "commander.help" ? "Name a command." : error.message.replace(/^error: /, "");
    if (json)
      process.stdout.write(`${JSON.stringify({ error: { code: "bad_usage" satisfies Code, message, hint: null } })}\n`);
    return BAD_USAGE;
  }
}
