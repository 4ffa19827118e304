import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export const projectRoot = join(import.meta.dir, "..", "..");

let root;

/** A new empty folder, removed when the tests end. */
export function scratch(name = "t") {
  if (!root) {
    root = realpathSync(mkdtempSync(join(tmpdir(), "tasuku-")));
    chmodSync(root, 0o755);
    process.on("exit", cleanUp);
  }
  return mkdtempSync(join(root, `${name}-`));
}

export function cleanUp() {
  if (root) spawnSync("sh", ["-c", 'chmod -R u+rwX "$1" 2>/dev/null; rm -rf "$1"', "sh", root]);
  root = undefined;
}

/** Writes `{path: content}` below a folder. */
export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

/** Polls until `check` gives something truthy, and returns that. */
export async function eventually(check, what = String(check)) {
  const deadline = Date.now() + 90_000;
  while (Date.now() < deadline) {
    const value = await check();
    if (value) return value;
    await Bun.sleep(20);
  }
  throw new Error(`Gave up waiting for ${what}`);
}

/**
 * For `test.skipIf(lacks(isRoot, "root"))`: on a user's machine the test is skipped with its reason, and in CI,
 * where every test must run, the lack is a failure.
 */
export function lacks(present, what) {
  if (present) return false;
  if (process.env.TASUKU_TEST_REQUIRE_ALL) throw new Error(`This run must not skip tests, but lacks ${what}`);
  console.log(`Skipping tests that need ${what}`);
  return true;
}

export const isLinux = process.platform === "linux";
export const isRoot = process.getuid() === 0;

/** The Chinook sample database, by Luis Rocha (MIT), where a copy lies beside the checkout. */
export const chinook = [join(projectRoot, "..", "shared", "data", "chinook.sqlite")].find(existsSync);
