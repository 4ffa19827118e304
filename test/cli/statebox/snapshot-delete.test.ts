import { expect, test } from "bun:test";
import { makeApp } from "../../support/statebox.ts";

test("deleting by digest takes away the name that keeps the snapshot, and asks which if there are several", async () => {
  const app = makeApp();
  const names = async () => (await app.json("snapshot", "list")).flatMap(({ name }) => name ?? []);
  const { digest } = await app.json("snapshot", "create");
  await app.json("snapshot", "create", "--name", "one");
  await app.json("snapshot", "create", "--name", "two");
  const ambiguous = await app.run("snapshot", "delete", digest);
  expect([ambiguous.code, ambiguous.stderr]).toEqual([2, expect.stringContaining("one, two")]);
  await app.json("snapshot", "delete", "one");
  expect(await names()).toEqual(["two"]);
  expect(await app.json("snapshot", "delete", digest)).toMatchObject({ name: "two" });
  expect(await names()).toEqual([]);
});
