// The standard database and its changes. At scale 1 it has 200,000 users and 2,000,000 events, in about 300 MB.
import { Database } from "bun:sqlite";

const USERS = 200_000;
const EVENTS = 2_000_000;

/** What `applyStandardChange` does, at any scale. */
export const STANDARD_CHANGE = { inserted: 1, updated: 100, deleted: 11 };

function edit(path: string, change: (db: Database) => void): void {
  using db = new Database(path);
  db.run("PRAGMA synchronous = OFF; PRAGMA cache_size = -65536");
  change(db);
}

const upTo = (count: number): string =>
  `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count})`;

/** The same rows every time. `scale: 10` gives about 3 GB. */
export function buildStandardDatabase(path: string, { scale = 1 }: { scale?: number } = {}): void {
  const [users, events] = [Math.round(USERS * scale), Math.round(EVENTS * scale)];
  edit(path, (db) =>
    db.run(`
      BEGIN;
      CREATE TABLE users (id INTEGER PRIMARY KEY, email TEXT NOT NULL, name TEXT NOT NULL, created_at INTEGER NOT NULL);
      CREATE TABLE events (
        id INTEGER PRIMARY KEY, user_id INTEGER NOT NULL REFERENCES users, kind TEXT NOT NULL,
        amount REAL NOT NULL, payload TEXT NOT NULL, created_at INTEGER NOT NULL
      );
      ${upTo(users)} INSERT INTO users
      SELECT i, printf('user%d@example.com', i), printf('User %x', i * 2654435761 % 4294967296), 1700000000 + i FROM n;
      ${upTo(events)} INSERT INTO events
      SELECT i, i * 7919 % ${users} + 1, printf('kind-%d', i % 12), i % 9973 / 100.0,
        printf('{"request":"%032x","path":"/items/%08d","agent":"browser/%03d"}', i * 2654435761, i, i % 997) || '     ',
        1700000000 + i
      FROM n;
      CREATE UNIQUE INDEX users_by_email ON users (email);
      CREATE INDEX events_by_user ON events (user_id, created_at);
      COMMIT`),
  );
}

/** 100 scattered updates, 11 deletes and 1 insert. */
/** Each `turn` picks other rows, on other pages. */
export function applyStandardChange(path: string, turn = 0): void {
  const step = (parts: number): string => `(SELECT max(id) / ${parts} FROM events)`;
  edit(path, (db) =>
    db.run(`
      BEGIN;
      ${upTo(100)} UPDATE events SET amount = amount + 1 WHERE id IN (SELECT i * ${step(101)} + ${turn * 100} FROM n);
      ${upTo(11)} DELETE FROM events WHERE id IN (SELECT i * 9 * ${step(101)} + ${turn * 100 + 1} FROM n);
      INSERT INTO users (email, name, created_at) VALUES ('new${turn || ""}@example.com', 'New', 1800000000);
      COMMIT`),
  );
}

export function vacuumDatabase(path: string): void {
  edit(path, (db) => db.run("VACUUM"));
}

export function changeEveryRow(path: string): void {
  edit(path, (db) =>
    db.run("BEGIN; UPDATE users SET name = name || '!'; UPDATE events SET amount = amount + 1; COMMIT"),
  );
}
