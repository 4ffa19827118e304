import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { copyLiveDatabase } from "../../../runtime/database/live/page-copy.ts";
import { prepareWrite } from "../../../runtime/database/live/write.ts";
import { isSameFile } from "../../../runtime/files/link.ts";
import { scratch } from "../../support/scratch.ts";
import { column, sql } from "../../support/statebox.ts";

test.each(["WAL", "DELETE"])(
  "in %s mode, a kept seed is shared until the app writes, and never changes",
  async (mode) => {
    const folder = scratch();
    const [live, seed, before, after] = ["live", "seed", "before", "after"].map((name) => join(folder, name));
    sql(live, `PRAGMA journal_mode = ${mode}; CREATE TABLE t (a); INSERT INTO t VALUES (1)`);
    copyLiveDatabase(live, [seed]);
    const bytes = readFileSync(seed);
    const lock = prepareWrite(live, { before, after }, { seed: { path: seed, isKept: true } });
    expect(isSameFile(seed, before)).toBe(true);
    sql(live, "INSERT INTO t VALUES (2)");
    await using write = await lock("in_place");
    write.connection().exec("INSERT INTO t VALUES (3)");
    write.seal();
    await write.commit();
    expect(readFileSync(seed).equals(bytes)).toBe(true);
    expect([before, after].map((path) => column(path, "SELECT a FROM t"))).toEqual([
      [1, 2],
      [1, 2, 3],
    ]);
  },
);
