import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { makeApp } from "../../support/statebox.ts";

const utf16 = (text) => Buffer.from(text, "utf16le");
const ENTRY = "# The database\nDATABASE_URL=/srv/dev.db\n";
const config = "worktree:\n  include: [.env*]\n";

test.each([
  [".env", { config, ignored: { ".env": utf16(ENTRY) } }],
  ["web/.env", { config, files: { "web/a.txt": "" }, ignored: { "web/.env": utf16(ENTRY).swap16() } }],
  [".env.test", { files: { ".env.test": utf16(ENTRY) } }],
  [".worktreeinclude", { ignored: { ".worktreeinclude": utf16(".env\n") } }],
])("%s in UTF-16 without a byte order mark is refused by name", async (name, options) => {
  const app = makeApp(options);
  const { code, stderr } = await app.run("sandbox", "create", "--name", "foo");
  expect(stderr).toContain(`${name}, line 1: there is a NUL character, as in UTF-16`);
  expect(stderr).not.toContain(".statebox-worktrees");
  expect(code).toBe(2);
  expect(app.git("branch", "--list", "statebox/*")).toBe("");
});

test("an encrypted dotenv file is copied as it is", async () => {
  const encrypted = Buffer.from("\0GITCRYPT\0\x91\xfe\0=\x07", "latin1");
  const app = makeApp({ config, ignored: { ".env": encrypted } });
  const { project_path } = await app.sandbox("foo");
  expect(readFileSync(join(project_path, ".env"))).toEqual(encrypted);
});
