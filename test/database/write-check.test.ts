import { afterEach, expect, spyOn, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fingerprint from "../../runtime/database/fingerprint.ts";
import { prepareWriteCheck } from "../../runtime/database/write-check.ts";
import { scratch } from "../support/scratch.ts";

let frozenClock;
afterEach(() => frozenClock?.mockRestore());

test.each(["", "-wal"])("a write to db%s is noticed even if it leaves sizes and times as they were", (suffix) => {
  const path = join(scratch(), "db");
  writeFileSync(path, "one");
  writeFileSync(`${path}-wal`, "one");
  // A file system whose clock does not tick during this test.
  frozenClock = spyOn(fingerprint, "stampDatabase").mockReturnValue({ text: "same", unsettledMs: 60_000 });
  const changed = prepareWriteCheck(path, ["-wal", "-journal"]).begin();
  expect(changed()).toBe(false);
  writeFileSync(path + suffix, "two");
  expect(changed()).toBe(true);
});

test("a write made at once is noticed with the real clock", () => {
  const path = join(scratch(), "db");
  writeFileSync(path, "100");
  for (let value = 101; value < 200; value++) {
    const changed = prepareWriteCheck(path, []).begin();
    expect(changed()).toBe(false);
    writeFileSync(path, String(value));
    expect(changed()).toBe(true);
  }
});
