import { expect, test } from "bun:test";
import { sliceHunks } from "../../runtime/ui/hunks.ts";

const LINES = ["@@ -10,3 +10,4 @@ f()", " a", "-b", "+B", "+C", " d", "@@ -50 +51 @@", "-x", "+y"];

test.each([
  [0, 3, ["@@ -10,3 +10,4 @@ f()", " a", "-b"]],
  [3, 8, ["@@ -12,1 +11,3 @@", "+B", "+C", " d", "@@ -50 +51 @@", "-x"]],
  [6, 9, ["@@ -50 +51 @@", "-x", "+y"]],
  [8, 20, ["@@ -51,0 +51,1 @@", "+y"]],
])("lines %i to %i keep their numbers", (start, end, expected) => {
  expect(sliceHunks(LINES, start, end).split("\n")).toEqual(expected);
});
