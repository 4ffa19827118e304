// `bun run install:local`: builds the binary, and installs it the way install.sh does.
import { mkdirSync, mkdtempSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { errorMessage } from "../runtime/protocol/errors.ts";
import { VERSION } from "../runtime/protocol/version.ts";
import { compile, run, script } from "./build.ts";

const NAMES = ["tasuku-runtime", "statebox"];
const usual = process.getuid?.() === 0 ? "/usr/local/bin" : join(homedir(), ".local", "bin");
const folder = resolve(process.env.STATEBOX_INSTALL_DIR || usual);

/**
 * A staging folder on the same file system as the commands, so that a rename replaces them
 * atomically.
 */
function makeStage(): string {
  try {
    mkdirSync(folder, { recursive: true });
    return mkdtempSync(join(folder, ".tasuku-runtime."));
  } catch (error) {
    throw new Error(`Can't write to ${folder} (${errorMessage(error)}). Set STATEBOX_INSTALL_DIR to another folder.`);
  }
}

await script(() => {
  const stage = makeStage();
  try {
    const taken = NAMES.find((name) => statSync(join(folder, name), { throwIfNoEntry: false })?.isDirectory());
    if (taken) throw new Error(`${join(folder, taken)} is a folder. Move it, or set STATEBOX_INSTALL_DIR.`);
    compile(join(stage, "tasuku-runtime"));
    symlinkSync("tasuku-runtime", join(stage, "statebox"));
    run([join(stage, "statebox"), "--version"]);
    for (const name of NAMES) renameSync(join(stage, name), join(folder, name));
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
  console.error(`Installed statebox and tasuku-runtime ${VERSION} in ${folder}`);
  const onPath = process.env.PATH?.split(":").some((entry) => resolve(entry) === folder);
  if (!onPath) console.error(`Add ${folder} to your PATH to use them by name.`);
});
