// `bun run test:faults [SEED]`: the whole fault suite, of which `npm test` runs a quick part.
import { join } from "node:path";

const seed = process.argv[2] ?? (process.env.TASUKU_FAULTS_SEED || String(Math.floor(Math.random() * 2 ** 31)));
if (!/^\d{1,10}$/.test(seed)) {
  console.error(`The seed must be a whole number of up to ten digits, not "${seed}".`);
  process.exit(2);
}

console.log(`Seed ${seed}`);
const { exitCode } = Bun.spawnSync([process.execPath, "test", "--timeout", "3600000", import.meta.dir], {
  cwd: join(import.meta.dir, "..", "..", ".."),
  env: { ...process.env, TASUKU_FAULTS: "full", TASUKU_FAULTS_SEED: seed },
  stdio: ["ignore", "inherit", "inherit"],
});
if (exitCode !== 0) console.error(`To make the same choices again: bun run test:faults ${seed}`);
process.exit(exitCode ?? 1);
