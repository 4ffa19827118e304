import { Database } from "bun:sqlite";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { eventually, scratch } from "./scratch.ts";

export function makeNotesDatabase(path = join(scratch("db"), "notes.db"), more = "") {
  const db = new Database(path);
  db.run(
    `CREATE TABLE notes (id INTEGER PRIMARY KEY, body TEXT); INSERT INTO notes VALUES (1, 'one'), (2, 'two'); ${more}`.trim(),
  );
  db.close();
  return path;
}

/** A shell command that runs SQL on the run's database. `$1` and so on in the SQL are `values`, expanded by the shell. */
export function sql(statements, ...values) {
  const script = `const db = new (require("bun:sqlite").Database)(process.env.SANDBOX_DB_PATH);
    db.run(${JSON.stringify(statements)}, process.argv.slice(1))`;
  return `bun -e '${script.replaceAll("'", "'\\''")}' ${values.map((value) => `"${value}"`).join(" ")}`;
}

/** Waits until the run has printed `text`, and returns all that it has printed. */
export function printed(server, run, text) {
  return eventually(async () => {
    const { stdout } = await server.client.getRun(run.id);
    return stdout.tail.includes(text) && stdout.tail;
  }, `"${text}" in the run's output`);
}

/** A zombie counts as alive: it must have been reaped too. */
export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    return true;
  } catch {
    return false;
  }
}

export function pidsIn(text) {
  return [...text.matchAll(/^pid (\d+)$/gm)].map((match) => Number(match[1]));
}

/** What is left of the sandboxes of all runs. */
export function sandboxFolders({ workspace }) {
  const runs = join(workspace, "runs");
  return readdirSync(runs).filter((name) => readdirSync(join(runs, name)).includes("work"));
}

/** The files below `folder` whose bytes hold `text`. */
export async function filesHolding(folder, text) {
  const found = [];
  for await (const path of new Bun.Glob("**").scan({ cwd: folder, dot: true, absolute: true })) {
    if (
      Buffer.from(
        await Bun.file(path)
          .bytes()
          .catch(() => ""),
      ).includes(text)
    )
      found.push(path);
  }
  return found;
}

export const warningCodes = (run) => run.warnings.map(({ code }) => code);
export const artifactNames = (run) => run.artifacts.map(({ name }) => name);

/** Like `sql`, on the database at `path`, which the shell expands. */
export const sqlOn = (path, statements, ...values) => `SANDBOX_DB_PATH="${path}" ${sql(statements, ...values)}`;
