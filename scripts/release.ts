// Makes the files of a release: bun run build:release --url RELEASES_URL [--outdir DIR] [--platform NAME]...
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { ALL_PLATFORMS, crossCompile, parsePlatform, root, script } from "./build.ts";

const UNSTAMPED = "\nstamped_url=''\n";
/** Excludes credentials, and any character that could end the shell's single quotes. */
const PLAIN_URL = /^https?:\/\/[\w.:~%+/-]+$/;

function stampedInstaller(url: string | undefined): string {
  if (!url || !PLAIN_URL.test(url)) throw new Error("--url must be the plain http(s) address of the releases.");
  const installer = readFileSync(join(root, "install.sh"), "utf8");
  if (!installer.includes(UNSTAMPED)) throw new Error("install.sh has no place for the address.");
  return installer.replace(UNSTAMPED, `\nstamped_url='${url}'\n`);
}

await script(() => {
  const { values } = parseArgs({
    options: { url: { type: "string" }, outdir: { type: "string" }, platform: { type: "string", multiple: true } },
  });
  const installer = stampedInstaller(values.url);
  const platforms = values.platform?.map(parsePlatform) ?? ALL_PLATFORMS;
  const outdir = resolve(values.outdir ?? join(root, "dist", "release"));
  mkdirSync(outdir, { recursive: true });

  let sums = "";
  const publish = (name: string, content: string | Uint8Array): void => {
    writeFileSync(join(outdir, name), content);
    sums += `${Bun.SHA256.hash(content, "hex")}  ${name}\n`;
    console.error(`Built ${join(outdir, name)}`);
  };
  for (const platform of platforms) {
    const binary = join(outdir, "tasuku-runtime");
    crossCompile(binary, platform);
    publish(`tasuku-runtime-${platform}.gz`, Bun.gzipSync(readFileSync(binary), { library: "libdeflate" }));
    rmSync(binary);
  }
  publish("install.sh", installer);
  writeFileSync(join(outdir, "SHA256SUMS"), sums);
});
