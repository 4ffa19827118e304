import { expect, test } from "bun:test";
import { readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { git } from "../../../support/programs.ts";
import { writeFiles } from "../../../support/scratch.ts";
import { makeApp } from "../../../support/statebox.ts";

const VALID = "version: 1\ndatabase:\n  path: ./dev.db\n";

test("a merge that would break statebox.yml is refused, with the line", async () => {
  const app = makeApp();
  git(app.root, "add", "-f", "statebox.yml");
  git(app.root, "commit", "-qm", "Add the settings");
  const { project_path } = await app.sandbox("foo");
  const refusal = () => app.refused("merge_breaks_config", "promote", "foo", "--yes");

  writeFiles(project_path, { "statebox.yml": `${VALID}chekcs: {}\n` });
  expect(await refusal()).toContain("\nstatebox.yml, line 4: chekcs: unknown key; did you mean checks?");
  expect((await app.json("compare", "foo")).sandboxes).toMatchObject([{ refusal: { code: "merge_breaks_config" } }]);
  rmSync(join(project_path, "statebox.yml"));
  expect(await refusal()).toContain("\nstatebox.yml: there is no such file");

  // Each side is valid alone, and git merges them without a conflict.
  writeFiles(project_path, { "statebox.yml": `${VALID}confine: false\n` });
  writeFiles(app.root, { "statebox.yml": `confine: false\n${VALID}` });
  git(app.root, "commit", "-qam", "Say that nothing is confined");
  expect(await refusal()).toContain("\nstatebox.yml, line 5: this key is given twice");

  writeFiles(project_path, { "statebox.yml": `${VALID}check_timeout: 60\n` });
  await app.json("promote", "foo", "--yes");
  expect(readFileSync(join(app.root, "statebox.yml"), "utf8")).toBe(`confine: false\n${VALID}check_timeout: 60\n`);
});

test("so is one that would break the file that statebox.yml links to", async () => {
  const app = makeApp({ files: { "config/settings.yml": VALID } });
  rmSync(join(app.root, "statebox.yml"));
  symlinkSync("config/settings.yml", join(app.root, "statebox.yml"));
  const { project_path } = await app.sandbox("foo", undefined, { "config/settings.yml": `${VALID}\tconfine: true\n` });
  expect(await app.refused("merge_breaks_config", "promote", "foo", "--yes")).toContain(
    "\nconfig/settings.yml, line 4: ",
  );
  writeFiles(project_path, { "config/settings.yml": `${VALID}confine: false\n` });
  await app.json("promote", "foo", "--yes");
});
