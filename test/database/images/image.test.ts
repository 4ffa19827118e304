import { expect, test } from "bun:test";
import { chmodSync, copyFileSync, existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { captureBaseline } from "../../../runtime/database/baseline.ts";
import { diffDatabases, diffReadings } from "../../../runtime/database/diff.ts";
import { exportDatabase } from "../../../runtime/database/export.ts";
import { forkDatabase } from "../../../runtime/database/fork.ts";
import { openChunkStore } from "../../../runtime/database/images/chunks.ts";
import { keepOnlyImages, sameRanges, storeImage, writeImage } from "../../../runtime/database/images/image.ts";
import { readingSource } from "../../../runtime/database/images/sources.ts";
import { viewImage } from "../../../runtime/database/images/view.ts";
import { readDatabase } from "../../../runtime/database/read.ts";
import { scratch } from "../../support/scratch.ts";
import { database, edit, editSql, settings, setupSql } from "../random.ts";
import { codeOf, create, otherProcess, rows, run, series } from "../support.ts";

const LARGE = `CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT); INSERT INTO t SELECT i, printf('%0100d', i) FROM ${series(30_000)};`;

async function forked(setup) {
  const folder = scratch();
  const file = join(folder, "chunks.db");
  const store = { chunks: openChunkStore(file), baselines: join(folder, "baselines") };
  const baseline = await captureBaseline(create(setup), store.baselines);
  const fork = join(folder, "fork");
  await forkDatabase(baseline.path, fork);
  return {
    store,
    file,
    baseline,
    fork,
    save: (earlier) =>
      readDatabase(fork, (reading) => {
        using source = readingSource(reading, join(folder, "spare"));
        return storeImage(store, source, baseline.sha256, earlier);
      }),
    written(image) {
      const path = join(scratch(), "image");
      writeImage(store, image, path);
      return path;
    },
    [Symbol.dispose]: () => store.chunks[Symbol.dispose](),
  };
}

test("any image reads back byte for byte, and its view diffs as its copy does", async () => {
  const history = fc.array(fc.array(edit, { maxLength: 3 }), { minLength: 2, maxLength: 4 });
  const property = fc.asyncProperty(database, history, async (spec, steps) => {
    using site = await forked(setupSql(spec));
    const original = readFileSync(site.baseline.path);
    const saved = [];
    for (const edits of steps) {
      for (const one of edits) codeOf(() => run(site.fork, editSql(spec, one)));
      const copy = join(scratch(), "copy");
      exportDatabase(site.fork, copy);
      saved.push({ image: site.save(saved.at(-1)?.image), copy });
    }
    for (const { image, copy } of saved) {
      expect(readFileSync(site.written(image)).equals(readFileSync(copy))).toBe(true);
      const view = viewImage(site.store, image, scratch());
      const options = { samples: 3, isKnownSame: sameRanges(site.store, image, saved.at(-1).image) };
      const viewed = readDatabase(site.fork, (after) =>
        view.read((before) => diffReadings(before, after, view.attach, options)),
      );
      expect(viewed).toEqual(diffDatabases(copy, site.fork, { samples: 3, method: "full" }));
    }
    expect(readFileSync(site.baseline.path).equals(original)).toBe(true);
  });
  await fc.assert(property, settings(20));
});

test("an unchanged fork stores nothing, a small change little, and the same bytes get the same name", async () => {
  using site = await forked(LARGE);
  expect(site.save()).toEqual({ baseline: site.baseline.sha256, root: null });
  const empty = statSync(site.file).size;
  run(site.fork, "UPDATE t SET v = 'x' WHERE id % 10000 = 0");
  const image = site.save();
  expect(site.save()).toEqual(image);
  expect(statSync(site.file).size - empty).toBeLessThan(site.baseline.bytes / 40);
  const folder = scratch();
  viewImage(site.store, image, folder);
  expect(statSync(join(folder, "view")).ino).toBe(statSync(site.baseline.path).ino);
});

test("an image holds commits that are only in the WAL, and not an open transaction", async () => {
  using site = await forked(`PRAGMA journal_mode = WAL; ${LARGE}`);
  const script = `db.run("PRAGMA wal_autocheckpoint = 0; DELETE FROM t WHERE id > 10; BEGIN; DELETE FROM t")`;
  await using _ = await otherProcess(site.fork, script);
  expect(rows(site.written(site.save()), "SELECT count(*) FROM t")).toEqual([[10]]);
});

test("a new page size is viewed through a copy", async () => {
  using site = await forked(LARGE);
  run(site.fork, "DELETE FROM t WHERE id > 7; PRAGMA page_size = 512; VACUUM");
  const view = viewImage(site.store, site.save(), scratch());
  expect(view.read(({ db }) => db.query("SELECT count(*) FROM t").values())).toEqual([[7]]);
});

test("a damaged chunk or baseline is noticed, and storing the chunk again repairs it", async () => {
  using site = await forked(LARGE);
  run(site.fork, "UPDATE t SET v = 'x' WHERE id = 5");
  const image = site.save();
  const out = join(scratch(), "out");
  const attempt = () => [codeOf(() => writeImage(site.store, image, out)), existsSync(out)];
  run(site.file, "UPDATE chunks SET bytes = zeroblob(4096) WHERE rowid = 2");
  expect(attempt()).toEqual(["checkpoint_damaged", false]);
  site.save();
  expect(rows(site.written(image), "SELECT v FROM t WHERE id = 5")).toEqual([["x"]]);

  const bytes = readFileSync(site.baseline.path);
  bytes[bytes.length - 1] ^= 1;
  chmodSync(site.baseline.path, 0o600);
  writeFileSync(site.baseline.path, bytes);
  expect(attempt()).toEqual(["checkpoint_damaged", false]);
});

test("freeing keeps what the remaining images share, and leaves no trace of the rest", async () => {
  using site = await forked(LARGE);
  run(site.fork, "UPDATE t SET v = 'kept' WHERE id = 1");
  const kept = site.save();
  const expected = join(scratch(), "expected");
  copyFileSync(site.fork, expected);
  const small = statSync(site.file).size;
  run(site.fork, "UPDATE t SET v = 'forgotten' || v WHERE id > 100");
  const dropped = site.save(kept);
  keepOnlyImages(site.store, [kept]);
  expect(statSync(site.file).size).toBeLessThanOrEqual(small + 65536);
  expect(readFileSync(site.file).includes("forgotten")).toBe(false);
  expect(readFileSync(site.written(kept)).equals(readFileSync(expected))).toBe(true);
  expect(codeOf(() => site.written(dropped))).toBe("checkpoint_damaged");
});
