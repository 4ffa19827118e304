import { expect, test } from "bun:test";
import { join } from "node:path";
import { projectRoot } from "../support/scratch.ts";
import { startServer } from "../support/server.ts";

const published = join(projectRoot, "docs", "openapi.json");

// A difference is a change to the public protocol. If it only adds, run this with TASUKU_TEST_UPDATE=1.
test("the served document is the published one", async () => {
  await using server = await startServer();
  const served = await (await server.call("/openapi.json")).json();
  if (process.env.TASUKU_TEST_UPDATE) {
    await Bun.write(published, `${JSON.stringify(served, null, 2)}\n`);
    await Bun.$`node_modules/.bin/biome format --write ${published}`.cwd(projectRoot).quiet();
  }
  expect(served).toEqual(await Bun.file(published).json());
  const operations = Object.values(served.paths).flatMap(Object.values);
  expect(operations.filter(({ responses }) => !responses)).toEqual([]);
});
