import { expect, test } from "bun:test";
import { exec, tasukuRuntime } from "../../support/programs.ts";

// A difference is a change to the public command line. If it only adds, run this with --update-snapshots.
test("the help of tasuku-runtime and of each of its commands", async () => {
  const help = async (...command) => (await exec([tasukuRuntime, ...command, "--help"])).stdout;
  const overview = await help();
  expect(overview).toMatchSnapshot("tasuku-runtime");
  const commands = overview.split("Commands:")[1].match(/(?<=^ {2})[a-z-]+/gm);
  for (const command of commands) if (command !== "help") expect(await help(command)).toMatchSnapshot(command);
});
