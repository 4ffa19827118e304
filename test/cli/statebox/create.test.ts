import { expect, test } from "bun:test";
import { writeFiles } from "../../support/scratch.ts";
import { makeApp } from "../../support/statebox.ts";

test("create and list show the port, and create names the uncommitted work that it left out", async () => {
  const app = makeApp({ ignored: { ".env": "A=1\n" } });
  const clean = await app.run("create", "--name", "clean");
  const { PORT } = (await app.json("show", "clean")).env;
  expect(clean).toMatchObject({ stdout: expect.stringContaining(`with port ${PORT}\n`), stderr: "" });
  expect((await app.run("list")).stdout).toMatch(new RegExp(`FROM +PORT .*\nclean +active +main +${PORT} `));

  writeFiles(app.root, { "app.txt": "two\n", "b.txt": "", "c/d.txt": "", "e.txt": "" });
  expect((await app.run("create")).stderr).toBe(
    "Uncommitted work was left out, since a sandbox starts from a commit: app.txt, b.txt, c/ and 1 other\n",
  );
});
