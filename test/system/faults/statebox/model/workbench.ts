// A project and a writer process that one case after another uses.
import { Database } from "bun:sqlite";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { cleanEnv, exec, makeRepository, statebox } from "../../../../support/programs.ts";
import { scratch, writeFiles } from "../../../../support/scratch.ts";
import { all, dump, runStep } from "./model.ts";

export function makeTemplate() {
  const folder = makeRepository({
    ".gitignore": "dev.db*\n",
    "tool.ts": readFileSync(join(import.meta.dir, "tool.ts")),
    "migrations/001_start.sql": "-- The database has had this one.\n",
  });
  rmSync(join(folder, ".git/hooks"), { recursive: true, force: true });
  return folder;
}

function connect(path) {
  const db = new Database(path, { create: true });
  db.run("PRAGMA busy_timeout = 60000; PRAGMA synchronous = OFF");
  return db;
}

export function runOn(path, ...steps) {
  using db = connect(path);
  for (const step of steps) runStep(db, step);
}

export function openWorkbench(template) {
  const folder = join(scratch("model"), "case");
  const [root, log] = [join(folder, "app"), join(folder, "writes.log")];
  const database = join(root, "dev.db");
  const env = cleanEnv();
  let answered;
  const writer = Bun.spawn([process.execPath, join(import.meta.dir, "writer.ts")], {
    env,
    ipc: () => answered.resolve(),
    onExit: () => answered?.reject(new Error("The writer ended.")),
  });
  const tellWriter = (job) => {
    answered = Promise.withResolvers();
    writer.send(job);
    return answered.promise;
  };
  const transcript = [];
  return {
    root,
    database,
    transcript,
    reset({ byTool }) {
      transcript.length = 0;
      rmSync(folder, { recursive: true, force: true });
      cpSync(template, root, { recursive: true });
      const apply = byTool ? "migrations:\n  apply: exec bun tool.ts\n" : "";
      writeFiles(root, { "statebox.yml": `version: 1\ndatabase:\n  path: ./dev.db\n${apply}` });
    },
    /** Runs statebox, beside a writer if `tables` are given. `error` is the code of a failure. */
    async run(args, tables = undefined) {
      if (tables) await tellWriter({ database, tables, log });
      const { code, stdout, stderr } = await exec([statebox, "--json", ...args], { cwd: root, env });
      if (tables) await tellWriter(null);
      transcript.push(`$ statebox ${args.join(" ")}\n${stderr}(exit ${code})`);
      const json = JSON.parse(stdout || "{}");
      return { status: code, json, error: json.error?.code };
    },
    /** Each `[table, ref]` that the writer saw succeed. */
    acknowledged() {
      const lines = existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : [];
      return lines.map((line) => line.split(/ (.*)/, 2));
    },
    state() {
      using db = connect(database);
      const problems = [
        ...all(db, "PRAGMA integrity_check").filter((row) => row.integrity_check !== "ok"),
        ...all(db, "PRAGMA foreign_key_check"),
      ].map((row) => JSON.stringify(row));
      const [search] = all(db, "SELECT 1 FROM sqlite_master WHERE name = 'search'");
      try {
        if (search) db.run("INSERT INTO search (search, rank) VALUES ('integrity-check', 1)");
      } catch {
        problems.push("the full-text index does not match its table");
      }
      return {
        ...dump(db),
        problems,
        journalMode: all(db, "PRAGMA journal_mode")[0].journal_mode,
        head: readFileSync(join(root, ".git/refs/heads/main"), "utf8"),
        files: readdirSync(join(root, "migrations")).sort(),
      };
    },
    async [Symbol.asyncDispose]() {
      answered = undefined;
      writer.kill();
      await writer.exited;
    },
  };
}
