// The daily loop: a project with node_modules and a database in WAL mode, to which the app writes before each create.
// Our binary and the released one each get a project of their own, and take turns.
import { Database } from "bun:sqlite";
import { appendFileSync, existsSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { cleanEnv } from "../../support/programs.ts";
import { scratch } from "../../support/scratch.ts";
import { mb, median, ROUNDS, report, reportTimes, requireEqual, timeProgram } from "./measure.ts";
import { makeProject } from "./project.ts";
import { releasedBinaries } from "./released.ts";

const PACKAGES = 400;
const FILES_IN_PACKAGE = 50;
const CYCLES = 10;

/** The standard project in WAL mode, with an ignored node_modules of 20,000 files and 200 MB. */
export async function makeDailyProject() {
  const project = await makeProject();
  const { folder, database } = project;
  query(database, "PRAGMA journal_mode = WAL");
  for (let number = 0; number < PACKAGES; number++) {
    const home = join(folder, "node_modules", `package-${number}`);
    mkdirSync(home, { recursive: true });
    for (let file = 0; file < FILES_IN_PACKAGE; file++)
      writeFileSync(join(home, `${file}.js`), `// ${number} ${file}\n`.padEnd(10_000, "module.exports = 1;\n"));
  }
  appendFileSync(join(folder, ".gitignore"), "node_modules\n");
  return project;
}

function query(database, text) {
  using db = new Database(database);
  return db.query(text).values();
}

/** Written pages are flushed first, so that no command pays for the one before it. */
async function timeFlushed(argv, options) {
  await Bun.$`sync`;
  return timeProgram(argv, options);
}

export async function openDaily(bin) {
  const { folder, database } = await makeDailyProject();
  const options = { cwd: folder, env: cleanEnv() };
  const statebox = (...args) => timeFlushed([join(bin, "statebox"), ...args], options);
  const commit = () =>
    timeProgram(
      ["sh", "-c", "git add -A && git -c user.name=b -c user.email=b@example.com commit -qm Configure"],
      options,
    );
  await statebox("init", "--non-interactive", "--adapter", "raw-sqlite", "--db-path", database);
  await commit();
  const appWrites = () =>
    query(database, "INSERT INTO events (user_id, kind, amount, payload, created_at) VALUES (1, 'app', 0, '', 0)");
  const create = async (name) => {
    appWrites();
    const { ms, stdout } = await statebox("sandbox", "create", "--name", name, "--json");
    return { ms, sandbox: JSON.parse(stdout) };
  };
  return { folder, database, options, statebox, commit, appWrites, create };
}

/** One create, promote, undo and discard, with one plain SQL migration. */
async function cycle({ database, statebox, create }, name) {
  const { ms, sandbox } = await create(name);
  const migration = "ALTER TABLE users ADD COLUMN nickname TEXT;\n";
  mkdirSync(join(sandbox.worktree_path, "migrations"), { recursive: true });
  writeFileSync(join(sandbox.worktree_path, "migrations", "001_nickname.sql"), migration);
  query(sandbox.db_path, migration);
  const hasColumn = () => query(database, "SELECT 1 FROM pragma_table_info('users') WHERE name = 'nickname'").length;
  const promote = (await statebox("promote", name, "--yes")).ms;
  requireEqual(hasColumn(), 1, "Columns added by the promote");
  const undo = (await statebox("undo", name, "--yes")).ms;
  requireEqual(hasColumn(), 0, "Columns left by the undo");
  const discard = (await statebox("discard", name)).ms;
  // No later command is to pay for the removal in the background.
  while (existsSync(join(dirname(sandbox.worktree_path), ".trash"))) await Bun.sleep(50);
  return { create: ms, promote, undo, discard };
}

async function promoteText({ folder, statebox, create }, name) {
  const { sandbox } = await create(name);
  writeFileSync(join(sandbox.worktree_path, "README.md"), name);
  const { ms } = await statebox("promote", name, "--yes");
  requireEqual(await Bun.file(join(folder, "README.md")).text(), name, "The promoted text");
  await statebox("discard", name, "--purge");
  return ms;
}

async function createFromSpare({ statebox, create }, name) {
  await statebox("warm");
  const { ms } = await create(name);
  await statebox("discard", name, "--purge");
  return ms;
}

async function createByHand({ options, appWrites }, name) {
  const place = join(scratch("by-hand"), name);
  const script = 'git worktree add -q --detach "$1" && cp dev.db "$1" && cp -a node_modules "$1"';
  appWrites();
  const { ms } = await timeFlushed(["sh", "-c", script, "sh", place], options);
  rmSync(place, { recursive: true });
  await timeProgram(["git", "worktree", "prune"], options);
  return ms;
}

async function bytesLeft({ folder }) {
  const { stdout } = await timeProgram(["du", "-s", "--block-size=1", join(folder, ".statebox")]);
  return Number.parseInt(stdout, 10);
}

export async function benchDaily(bin) {
  const [ours, released] = [await openDaily(bin), await openDaily(await releasedBinaries())];
  const turns = [];
  let left;
  for (let round = 0; round < ROUNDS; round++) {
    const turn = { ours: await cycle(ours, `cycle-${round}`), peer: await cycle(released, `cycle-${round}`) };
    left ??= { ours: await bytesLeft(ours), peer: await bytesLeft(released) };
    turn.ours.text = await promoteText(ours, `text-${round}`);
    turn.peer.text = await promoteText(released, `text-${round}`);
    turn.ours.spare = await createFromSpare(ours, `spare-${round}`);
    turn.peer.byHand = await createByHand(ours, `by-hand-${round}`);
    turns.push(turn);
  }
  const times = (step, peerStep = step) => ({
    ours: median(turns.map((turn) => turn.ours[step])),
    peer: median(turns.map((turn) => turn.peer[peerStep])),
  });
  reportTimes(
    "Daily: create, database just written to",
    times("create", "byHand"),
    "`git worktree add`, `cp`, `cp -a`",
    0.8,
  );
  reportTimes("Daily: create with a spare ready", times("spare", "byHand"), "the same", 0.25);
  reportTimes("Daily: create without a spare", times("create"), "released");
  reportTimes("Daily: promote of one SQL migration", times("promote"), "released", 0.33);
  reportTimes("Daily: promote with no migration", times("text"), "released", 0.2);
  reportTimes("Daily: undo", times("undo"), "released", 0.4);
  reportTimes("Daily: discard", times("discard"), "released", 0.15);
  const ratio = (left.ours / left.peer).toFixed(2);
  report("Daily: disk left by one cycle", mb(left.ours / 1e6), `released: ${mb(left.peer / 1e6)}`, ratio, "");
}

export async function benchDailyDisk(bin) {
  const project = await openDaily(bin);
  const reportLeft = async (measure, limit) => {
    const [left, { size }] = [await bytesLeft(project), statSync(project.database)];
    const [ratio, beside] = [left / size, `the database: ${mb(size / 1e6)}`];
    report(measure, mb(left / 1e6), beside, ratio.toFixed(2), limit ? `ratio < ${limit}` : "", limit && ratio < limit);
  };
  for (let number = 0; number < CYCLES; number++) await cycle(project, `cycle-${number}`);
  await reportLeft("Daily: disk left by ten cycles");
  await project.statebox("prune", "--compact");
  await reportLeft("The same after `prune --compact`", 2.5);
  appendFileSync(join(project.folder, "statebox.yml"), "storage:\n  compact: true\n");
  await project.commit();
  await project.statebox("reset", "--all", "--yes");
  for (let number = 0; number < CYCLES; number++) await cycle(project, `compact-${number}`);
  await reportLeft("Ten cycles with `storage.compact`", 2.5);
}
