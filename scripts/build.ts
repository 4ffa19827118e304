// Compiles one binary and gives it both names: bun run build [--outdir DIR] [--target T] [--executable BUN]
import { linkSync, mkdirSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";

const root = join(import.meta.dir, "..");
const { values } = parseArgs({
  options: { outdir: { type: "string" }, target: { type: "string" }, executable: { type: "string" } },
});
const outdir = resolve(values.outdir ?? join(root, "dist"));
const binary = join(outdir, "tasuku-runtime");
const secondName = join(outdir, "statebox");

mkdirSync(outdir, { recursive: true });
const { exitCode } = Bun.spawnSync(
  [
    process.execPath,
    "build",
    "--compile",
    "--bytecode",
    "--format=esm",
    "--splitting",
    "--minify-syntax",
    "--minify-whitespace",
    "--no-compile-autoload-dotenv",
    "--no-compile-autoload-bunfig",
    ...(values.target ? [`--target=${values.target}`] : []),
    ...(values.executable ? [`--compile-executable-path=${values.executable}`] : []),
    `--outfile=${binary}`,
    "runtime/bin/main.ts",
  ],
  { cwd: root, stdio: ["ignore", "inherit", "inherit"] },
);
if (exitCode !== 0) process.exit(1);
rmSync(secondName, { force: true });
linkSync(binary, secondName);
