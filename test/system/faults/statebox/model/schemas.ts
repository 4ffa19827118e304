// The schemas and migrations of the model test. No edit touches a row whose ref starts with
// "anchor", so hand edits never do exactly what a migration does, or undo all of it.
import { all, NOW, RANDOM } from "./model.ts";

const SEARCH = `
CREATE VIRTUAL TABLE search USING fts5(title, content = posts, content_rowid = id);
CREATE TRIGGER indexed AFTER INSERT ON posts BEGIN INSERT INTO search (rowid, title) VALUES (new.id, new.title); END;
CREATE TRIGGER unindexed AFTER DELETE ON posts BEGIN
  INSERT INTO search (search, rowid, title) VALUES ('delete', old.id, old.title); END;
CREATE TRIGGER reindexed AFTER UPDATE OF title ON posts BEGIN
  INSERT INTO search (search, rowid, title) VALUES ('delete', old.id, old.title);
  INSERT INTO search (rowid, title) VALUES (new.id, new.title); END;`;
const AUDIT = `
CREATE TABLE audit (line TEXT);
CREATE TRIGGER audited AFTER UPDATE OF name ON users BEGIN INSERT INTO audit VALUES (new.ref || ' ' || new.name); END;`;
const STAMP = `
CREATE TRIGGER stamped AFTER UPDATE OF name, score ON users BEGIN
  UPDATE users SET updated_at = ${NOW} WHERE id = new.id; END;`;
const NOTES = `
CREATE VIRTUAL TABLE notes USING fts5(ref, body);
INSERT INTO notes VALUES ('anchor-note', 'first note'), ('note2', 'second note'), ('note3', 'third note');`;

export function generateSchema({ chance, below }) {
  const maybe = (percent, sql) => (chance(percent) ? sql : "");
  const users = Array.from({ length: 3 + below(4) }, (_, at) => at + 2);
  return `
CREATE TABLE users (id INTEGER PRIMARY KEY${maybe(30, " AUTOINCREMENT")}, ref TEXT, name TEXT NOT NULL,
  email TEXT${maybe(50, " UNIQUE")}, score INTEGER DEFAULT 0, updated_at TEXT);
CREATE TABLE posts (id INTEGER PRIMARY KEY, ref TEXT,
  user_id INTEGER NOT NULL REFERENCES users (id)${maybe(50, " ON DELETE CASCADE")}, title TEXT, status TEXT);
CREATE TABLE tags (code TEXT PRIMARY KEY, ref TEXT, label TEXT)${maybe(40, " WITHOUT ROWID")};
CREATE TABLE events (id INTEGER PRIMARY KEY, ref TEXT, origin TEXT);
CREATE TABLE sessions (ref TEXT PRIMARY KEY);${maybe(40, SEARCH)}${maybe(35, AUDIT)}${maybe(12, STAMP)}${maybe(25, NOTES)}
INSERT INTO users (id, ref, name, email, score) VALUES (1, 'anchor-user', 'ada', 'ada@example.com', 5),
  ${users.map((id) => `(${id}, 'user${id}', 'name${id}', 'user${id}@example.com', ${id * 10})`).join(", ")};
INSERT INTO posts VALUES (1, 'anchor-post', 1, 'first post', 'todo'), (2, 'anchor-spam', 1, 'buy now', 'spam');
INSERT INTO posts (ref, user_id, title, status)
  SELECT 'post' || id, id, 'title ' || id, iif(id % 2, 'done', 'todo') FROM users WHERE id > 1;
INSERT INTO tags VALUES ('a', 'anchor-tag', 'Alpha'), ('b', 'tag2', 'Beta'), ('c', 'tag3', 'Gamma');
INSERT INTO events (ref, origin) VALUES ('anchor-event', 'web'), ('event2', 'mail');`;
}

/** The way that SQLite's manual gives for changing a table, with its triggers and indexes made again. */
function rebuild(db, table) {
  const objects = all(
    db,
    `SELECT sql FROM sqlite_master WHERE tbl_name = '${table}' AND sql IS NOT NULL ORDER BY type <> 'table'`,
  );
  const [create, ...others] = objects.map(({ sql }) => sql.replaceAll("'<now>'", NOW));
  const changed = create.replace(/TABLE "?\w+"?/, `TABLE new_${table}`).replace("ref TEXT", "ref TEXT NOT NULL");
  return `PRAGMA foreign_keys=OFF;
BEGIN;
${changed};
INSERT INTO new_${table} SELECT * FROM ${table};
DROP TABLE ${table};
ALTER TABLE new_${table} RENAME TO ${table};
${others.map((sql) => `${sql};\n`).join("")}COMMIT;
PRAGMA foreign_keys=ON;`;
}

const added = (table, column, value) =>
  `ALTER TABLE ${table} ADD COLUMN ${column} TEXT;\nUPDATE ${table} SET ${column} = ${value};`;

/** `table` is the one that it changes. */
export const MIGRATIONS = {
  add_column: { table: "users", sql: () => "ALTER TABLE users ADD COLUMN bio TEXT DEFAULT 'none';" },
  add_index: { table: "posts", sql: () => "CREATE INDEX by_author ON posts (user_id);" },
  rename_column: { table: "users", sql: () => "ALTER TABLE users RENAME COLUMN email TO mail;" },
  backfill: { table: "posts", sql: () => added("posts", "slug", "'slug-' || ref") },
  backfill_events: { table: "events", sql: () => added("events", "kind", "'old'") },
  backfill_random: { table: "users", sql: () => added("users", "uid", RANDOM) },
  backfill_time: { table: "posts", rare: true, sql: () => added("posts", "seen_at", NOW) },
  double_scores: { table: "users", sql: () => "UPDATE users SET score = score * 2 + 1;" },
  upper_names: { table: "users", sql: () => "UPDATE users SET name = upper(name);" },
  open_todos: { table: "posts", sql: () => "UPDATE posts SET status = 'open' WHERE status = 'todo';" },
  vacuum: { table: "tags", rare: true, sql: () => "UPDATE tags SET label = label || '!';\nVACUUM;" },
  seed_tags: {
    table: "tags",
    sql: () => "INSERT INTO tags VALUES ('s1', 'anchor-seed-tag', 'One'), ('s2', 'seed-tag', 'Two');",
  },
  seed_random_keys: {
    table: "tags",
    sql: () =>
      `INSERT INTO tags VALUES ('x' || ${RANDOM}, 'anchor-seed-key', 'Ex'), ('y' || ${RANDOM}, 'seed-key', 'Why');`,
  },
  seed_users: {
    table: "users",
    sql: () => "INSERT INTO users (ref, name) VALUES ('anchor-seed-user', 'system'), ('seed-user', 'guest');",
  },
  new_table: {
    table: "plans",
    sql: () => `CREATE TABLE plans (id INTEGER PRIMARY KEY, ref TEXT, label TEXT);
INSERT INTO plans (ref, label) VALUES ('anchor-seed-plan', 'Free'), ('seed-plan', 'Pro');`,
  },
  rebuild_users: { table: "users", sql: (db) => rebuild(db, "users") },
  rebuild_posts: { table: "posts", sql: (db) => rebuild(db, "posts") },
  rebuild_events: { table: "events", sql: (db) => rebuild(db, "events") },
  delete_rows: { table: "posts", loses: true, rare: true, sql: () => "DELETE FROM posts WHERE status = 'spam';" },
  drop_column: { table: "events", loses: true, rare: true, sql: () => "ALTER TABLE events DROP COLUMN origin;" },
};
