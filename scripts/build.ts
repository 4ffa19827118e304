// Compiles one binary and gives it both names:
//   bun run build [--outdir DIR] [--platform NAME | --target BUN_TARGET --executable BUN]
import { linkSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { compile, crossCompile, parsePlatform } from "./compile.ts";
import { root, script } from "./script.ts";

await script(() => {
  const text = { type: "string" } as const;
  const { values } = parseArgs({ options: { outdir: text, platform: text, target: text, executable: text } });
  const { platform, target, executable } = values;
  if (platform && (target || executable)) throw new Error("--platform stands for both --target and --executable.");
  if (target && !executable) throw new Error("--target needs --executable, that target's Bun. Or use --platform.");
  const outdir = resolve(values.outdir ?? join(root, "dist"));
  const binary = join(outdir, "tasuku-runtime");
  const secondName = join(outdir, "statebox");

  if (platform) crossCompile(binary, parsePlatform(platform));
  else {
    compile(binary, [
      ...(target ? [`--target=${target}`] : []),
      ...(executable ? [`--compile-executable-path=${resolve(executable)}`] : []),
    ]);
  }
  rmSync(secondName, { force: true });
  linkSync(binary, secondName);
  console.error(`Built ${binary} and ${secondName}`);
});
