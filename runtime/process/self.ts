import { join, resolve } from "node:path";

/** The helper processes that this program starts; `bin/main.ts` maps each to its module. */
export type Role =
  | "acp"
  | "launcher"
  | "snapshot"
  | "chore"
  | "compare"
  | "inspector"
  | "write-guard"
  | "write-lock"
  | "page"
  | "replace"
  | "sql"
  | "query";

export const ROLE_FLAG = "--internal-role";

const isCompiled = Bun.main.startsWith("/$bunfs/");

/** The package's folder when running from source, and undefined in the compiled binary and the image's bundle. */
export const sourceRoot: string | undefined =
  isCompiled || import.meta.path.endsWith(".js") ? undefined : join(import.meta.dir, "..", "..");

/** What makes Bun this program in the image, where deploy/image/command.sh gives the flags. Empty elsewhere. */
const bundleArguments = isCompiled || sourceRoot ? [] : [...process.execArgv, Bun.main];

/** The file that starts this program, when not from source. In the image that is the script, since Bun alone is not it. */
export const ownExecutable: string = isCompiled ? process.execPath : resolve(process.argv0);

/** The argument vector that starts this program again as a helper, configured by nothing in its working folder. */
export function selfCommand(role: Role): string[] {
  return [...(sourceCommand("main.ts") ?? [process.execPath, ...bundleArguments]), ROLE_FLAG, role];
}

/** Starts a file of bin/ in that way. Undefined unless running from source. */
export function sourceCommand(entry: string): string[] | undefined {
  if (sourceRoot === undefined) return undefined;
  const flags = [
    "--no-env-file",
    "--no-install",
    `--config=${join(sourceRoot, "bunfig.toml")}`,
    `--tsconfig-override=${join(sourceRoot, "tsconfig.json")}`,
  ];
  return [process.execPath, ...flags, join(sourceRoot, "runtime", "bin", entry)];
}
