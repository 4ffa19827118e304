import { join } from "node:path";
import { makeRepository } from "../../support/programs.ts";
import { scratch } from "../../support/scratch.ts";
import { startUi } from "../../ui/support.ts";
import { inTurns, mb, measureMemory, report, reportTimes, requireEqual, timeCall, timeProgram } from "./measure.ts";
import { open } from "./statebox.ts";
import { buildStandardDatabase, changeEveryRow } from "./workload.ts";

const ROWS = 1_000_000;
const MEMORY_TARGET_MB = 150;

/** A million updated rows, streamed by `diff --rows` and paged by `statebox ui`. */
export async function benchRows(bin) {
  const folder = makeRepository({ ".gitignore": "dev.db*\n" }, { folder: join(scratch("bench"), "app") });
  const database = join(folder, "dev.db");
  buildStandardDatabase(database, { scale: 0.5 });
  const { statebox, options } = await open(bin, { folder, database });
  const { db_path } = JSON.parse((await statebox("create", "--name", "all", "--json")).stdout);
  changeEveryRow(db_path);
  await statebox("create", "--name", "idle");

  const argv = [join(bin, "statebox"), "diff", "all", "--rows", "events", "--jsonl"];
  const counted = await timeProgram(["sh", "-c", '"$@" | wc -l', "sh", ...argv], options);
  requireEqual(Number(counted.stdout), ROWS, "The lines printed");
  const quietly = async (command) => (await timeProgram(command, { ...options, keepOutput: false })).ms;
  const sqldiff = () => quietly(["sqldiff", "--table", "events", database, db_path]);
  reportTimes("`diff --rows --jsonl`, a million updates", await inTurns(() => quietly(argv), sqldiff), "`sqldiff`");
  const { megabytes } = await measureMemory(argv, options);
  report("Its peak memory", mb(megabytes), "", "", `under ${MEMORY_TARGET_MB} MB`, megabytes < MEMORY_TARGET_MB);

  const start = (args) => Bun.spawn([argv[0], ...args], { ...options, stdio: ["ignore", "pipe", "pipe"] });
  const ui = await startUi({ env: options.env, start });
  const page = (path, params, text) =>
    timeCall(async () => {
      const body = await (await fetch(ui.at(path, params))).text();
      requireEqual(body.includes(text), true, `Whether ${path} shows ${text}`);
    });
  const rows = (params, text) => () => page("/sandboxes/all/rows", { table: "events", ...params }, text);
  const diff = async () => (await statebox("diff", "all")).ms;
  // The ui keeps its last answer, so each turn spells the table in another way to be asked afresh.
  let turn = 0;
  const afresh = (params, text) => () => rows({ ...params, table: turn++ % 2 ? "events" : "EVENTS" }, text)();
  const lastPage = afresh({ page: ROWS / 100 }, "999,901–1,000,000");
  reportTimes("`ui`: the last page of those rows", await inTurns(lastPage, diff), "`diff`");
  const neighbour = rows({ page: ROWS / 100 - 1 }, "999,801–999,900");
  reportTimes("`ui`: a page that was read ahead", await inTurns(neighbour, diff), "`diff`");
  reportTimes("`ui`: one key among them", await inTurns(afresh({ key: 765432 }, "<bdi>765432"), diff), "`diff`");
  const other = () => page("/sandboxes/idle", {}, "No changes.");
  const meanwhile = async () => (await Promise.all([other(), lastPage()]))[0];
  reportTimes("`ui`: another page meanwhile", await inTurns(meanwhile, other), "alone");
  await ui.stop();
}
