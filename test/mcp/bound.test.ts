import { expect, test } from "bun:test";
import { bounded, MAX_REPLY_BYTES } from "../../runtime/mcp/bound.ts";

const many = (length, make) => Array.from({ length }, (_, index) => make(index));
const at = (value, path) =>
  path
    .split(/[.[\]]+/)
    .filter(Boolean)
    .reduce((inner, key) => inner[key], value);
const lengthOf = (value) => (typeof value === "string" ? value.length : Object.keys(value).length);

test("a short reply stays as it is", () => {
  expect(bounded({ rows: [[1, null]] })).toEqual({ rows: [[1, null]] });
});

test.each([
  ["many rows", { rows: many(50_000, (id) => [id, "name"]) }],
  ["one long text", { patch: "😀".repeat(500_001) }],
  ["long cells", { rows: many(30, () => ["x".repeat(100_000), 1]) }],
  ["a wide row", { row: Object.fromEntries(many(2000, (id) => [`column${id}`, "x".repeat(70)])) }],
  ["a long key", { row: { ["k".repeat(40_000)]: 1, text: "x".repeat(10_000) } }],
  ["lists in lists", { tables: many(200, (name) => ({ name, samples: many(100, (id) => ({ id })) })) }],
  ["a bit of each", { patch: "x".repeat(40_000), tables: many(3, () => ({ rows: many(9000, String) })) }],
])("%s: the reply fits, keeps its counts, and says truly what was cut", (_, big) => {
  const reply = bounded({ id: "foo", deleted: 7, ...big });
  expect(Buffer.byteLength(JSON.stringify(reply))).toBeWithin(MAX_REPLY_BYTES / 3, MAX_REPLY_BYTES + 1);
  expect(reply).toMatchObject({ id: "foo", deleted: 7 });
  expect(reply.cut.length).toBeGreaterThan(0);
  for (const { path, shown, total } of reply.cut) {
    expect([lengthOf(at(reply, path)), lengthOf(at(big, path))]).toEqual([shown, total]);
  }
});
