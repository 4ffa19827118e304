// Deploys the Cloudflare Worker, and passes its arguments on to `wrangler deploy`. The Deploy button
// runs this too. Wrangler is large, so it has a package.json of its own and is installed only here.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import { type ContainerConfiguration, crowdedDisk } from "../deploy/cloudflare/src/disk.ts";

const root = join(import.meta.dir, "..");
const worker = join(root, "deploy", "cloudflare");

async function run(argv: string[], cwd: string): Promise<void> {
  const code = await Bun.spawn(argv, { cwd, stdio: ["inherit", "inherit", "inherit"] }).exited;
  if (code !== 0) process.exit(code);
}

// A file that can't be parsed is left for wrangler to report.
const configuration = parse(await Bun.file(join(root, "wrangler.jsonc")).text());
const containers: ContainerConfiguration[] = configuration?.containers ?? [];
const problems = containers.flatMap((container) => crowdedDisk(container) ?? []);
// The first release kept its configuration there. Passing over it would deploy a second Worker with
// empty storage, and obeying it would leave the Worker with the limits of the other file.
if (existsSync(join(worker, "wrangler.jsonc"))) {
  problems.push(
    "deploy/cloudflare/wrangler.jsonc has moved to the top folder. Copy your changes there, above all name and bucket_name, and delete it.",
  );
}
if (problems.length > 0) {
  console.error(problems.join("\n"));
  process.exit(2);
}

await run([process.execPath, "install", "--frozen-lockfile"], worker);
await run([join(worker, "node_modules", ".bin", "wrangler"), "deploy", ...process.argv.slice(2)], root);
