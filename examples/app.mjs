// A to-do list. It knows nothing of sandboxes: it opens the file that DATABASE_URL names.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const ORDER = "tasks.id";

const sqlite = await import(process.versions.bun ? "bun:sqlite" : "node:sqlite");
const path = process.env.DATABASE_URL ?? fileURLToPath(new URL("dev.db", import.meta.url));
const db = new (sqlite.Database ?? sqlite.DatabaseSync)(path);
const [command = "list", argument] = process.argv.slice(2);

if (command === "list") {
  const query = `SELECT tasks.*, name FROM tasks JOIN projects ON projects.id = project_id ORDER BY ${ORDER}`;
  for (const task of db.prepare(query).all()) {
    console.log(`${task.id} [${task.done ? "x" : " "}] ${task.name}: ${task.title}`);
  }
} else if (command === "add" && argument) {
  db.prepare("INSERT INTO tasks (project_id, title) VALUES (1, ?)").run(argument);
} else if (command === "done" && argument) {
  db.prepare("UPDATE tasks SET done = 1 WHERE id = ?").run(argument);
} else if (command === "migrate" && argument) {
  db.exec(readFileSync(argument, "utf8"));
} else {
  console.error("Usage: sh tasks.sh [list | add TITLE | done ID | migrate FILE]");
  process.exitCode = 2;
}
db.close();
