import { join } from "node:path";
import { makeRepository } from "../../support/programs.ts";
import { scratch } from "../../support/scratch.ts";
import { buildStandardDatabase } from "./workload.ts";

const FILES = 10_000;
const LINES = 146;

/** The standard repository, 10,000 files and 73 MB, packed as a clone is, with the standard database in it as dev.db. */
export async function makeProject({ scale = 1 } = {}) {
  const line = (file, number) =>
    `export const v${String(number).padStart(3, "0")} = "${Bun.hash(`${file} ${number}`).toString(16).padEnd(26, "0")}";\n`;
  const file = (index) => [
    `src/m${index % 100}/f${index}.ts`,
    Array.from({ length: LINES }, (_, number) => line(index, number)).join(""),
  ];
  const files = Object.fromEntries(Array.from({ length: FILES }, (_, index) => file(index)));
  const folder = makeRepository({ ...files, ".gitignore": "dev.db*\n" }, { folder: join(scratch("bench"), "app") });
  await Bun.$`git repack -adq && git prune-packed`.cwd(folder);
  const database = join(folder, "dev.db");
  buildStandardDatabase(database, { scale });
  await Bun.$`sync`;
  return { folder, database };
}
