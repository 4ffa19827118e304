import { expect, test } from "bun:test";
import { countEgress } from "../../runtime/protocol/egress-lines.ts";

test("a full list warns once, and still counts the destinations that it has", () => {
  const run = { egress: [], warnings: [] };
  const count = (port) => countEgress(run, { host: "example.test", port, allowed: false });
  for (let port = 1; port <= 256; port++) expect(count(port)).toBe("added");
  expect([257, 258, 1].map(count)).toEqual(["updated", "unchanged", "updated"]);
  expect([run.egress.length, run.egress[0].count]).toEqual([256, 2]);
  expect(run.warnings).toMatchObject([{ code: "egress_lines_cut" }]);
});
