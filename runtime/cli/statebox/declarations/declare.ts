// What the declarations of commands share. They hold only names, flags and help, and are read at every
// start. A command's own file is loaded when it is called, which keeps the start fast.
import type { Command } from "commander";
import { repeatable } from "../../repeatable.ts";

/** A command gets its arguments, then its flags. It returns its exit status if that is not 0. */
type Load = () => Promise<{ default: (...args: never[]) => Promise<unknown> }>;

export type AddCommand = (parent: Command, name: string, summary: string, load: Load, shown: string[]) => Command;

export interface CommandTree {
  program: Command;
  /** `statebox sandbox`, under which many commands are repeated. */
  sandbox: Command;
  add: AddCommand;
}

export const ID = "a sandbox's id, or a unique start of it";
export const OPTIONAL_ID = `${ID}; inside a sandbox, that one`;
export const YES = ["-y, --yes", "do not ask; needed without a terminal"] as const;
export const JSON_FLAG = ["--json", "print one JSON value on stdout, and nothing else"] as const;

export const RAN = ["--ran <file>", "this migration was run by hand in the sandbox; repeatable", repeatable] as const;
export const NOT_RAN = ["--not-ran <file>", "this migration has not been run there; repeatable", repeatable] as const;

export function examples(lines: string[]): string {
  return ["\nExamples:", ...lines.map((line) => `  statebox ${line}`)].join("\n");
}

export function commandAdder(setStatus: (status: number) => void): AddCommand {
  return (parent, name, summary, load, shown) =>
    parent
      .command(name)
      .description(summary)
      .option(...JSON_FLAG)
      .addHelpText("after", examples(shown))
      .action(async function (this: Command) {
        const status = await (await load()).default(...([...this.processedArgs, this.optsWithGlobals()] as never[]));
        if (typeof status === "number") setStatus(status);
      });
}
