// One case of the model test, as plain data, from its seed alone.
import { all, hasMarker, isSeed, modelDatabase } from "./model.ts";
import { generateSchema, MIGRATIONS } from "./schemas.ts";

function randomFrom(seed) {
  let count = 0;
  const below = (limit) => Number(Bun.hash(`${seed} ${count++}`) % BigInt(limit));
  return { below, pick: (items) => items[below(items.length)], chance: (percent) => below(100) < percent };
}

function generateMigrations(random, schema) {
  using model = modelDatabase([{ sql: schema }]);
  const migrations = [];
  const count = random.pick([0, 1, 1, 1, 2, 2, 2, 3, 3, 4]);
  while (migrations.length < count) {
    const kind = random.pick(Object.keys(MIGRATIONS));
    const { table, loses = false, rare, sql } = MIGRATIONS[kind];
    if (migrations.some((other) => other.kind === kind) || (rare && random.chance(40))) continue;
    const file = `migrations/00${migrations.length + 2}_${kind}.sql`;
    migrations.push({ kind, file, table, loses, sql: sql(model.db) });
    model.apply(migrations.at(-1));
  }
  return migrations;
}

const EDITABLE = /^(name|e?mail|score|bio|uid|title|status|slug|label|body)$/;

/** Makes edits for one side. Each value is new, so no two edits agree by accident. */
function editor(random, side, firstId) {
  let count = 0;
  return (db) => {
    const number = firstId + ++count;
    const text = `'${side} ${number}'`;
    const ref = `'${side}-row${number}'`;
    const present = all(db, "SELECT name FROM sqlite_master").map(({ name }) => name);
    const table = random.pick(
      ["users", "users", "posts", "posts", "tags", "notes", "plans"].filter((name) => present.includes(name)),
    );
    const rows = all(db, `SELECT * FROM ${table} ORDER BY ref`);
    const editable = rows.filter((other) => !other.ref.startsWith("anchor"));
    // Both sides favour the same row, so that they often meet.
    const row = random.chance(45) ? editable[0] : random.pick([...editable, undefined]);
    const author = random.pick(all(db, "SELECT ref FROM users ORDER BY ref")).ref;
    const authorId = `(SELECT id FROM users WHERE ref = '${author}')`;
    const edit = (kind, sql, more = {}) => ({ isEdit: true, kind, table, sql, ...more });

    if (!row || random.chance(20)) {
      const isAutomatic = table !== "notes" && random.chance(25);
      const isTaken = rows.some((other) => other.id === number);
      const id = isAutomatic || isTaken ? "NULL" : number;
      const values = {
        users: `(id, ref, name, score) VALUES (${id}, ${ref}, ${text}, ${number})`,
        posts: `(id, ref, user_id, title, status) VALUES (${id}, ${ref}, ${authorId}, ${text}, 'todo')`,
        tags: `VALUES (${text}, ${ref}, ${text})`,
        notes: `(rowid, ref, body) VALUES (${id}, ${ref}, ${text})`,
        plans: `VALUES (${id}, ${ref}, ${text})`,
      };
      return edit("insert", `INSERT INTO ${table} ${values[table]};`);
    }
    const where = `WHERE ref = '${row.ref}'`;
    const onSeed = isSeed(row.ref);
    if (random.chance(20)) {
      const posts = `DELETE FROM posts WHERE user_id = (SELECT id FROM users ${where}); `;
      const cascades = all(db, "PRAGMA foreign_key_list(posts)")[0].on_delete === "CASCADE";
      return edit("delete", `${table === "users" && !cascades ? posts : ""}DELETE FROM ${table} ${where};`, { onSeed });
    }
    if (row.status === "todo" && random.chance(30)) return edit("mimic", `UPDATE posts SET status = 'open' ${where};`);
    if (table === "posts" && author !== "anchor-user" && random.chance(15)) {
      return edit("update", `UPDATE posts SET user_id = ${authorId} ${where};`);
    }
    const column = random.pick(Object.keys(row).filter((name) => EDITABLE.test(name)));
    const sql = `UPDATE ${table} SET ${column} = ${column === "score" ? number * 1000 : text} ${where};`;
    return edit("update", sql, { onSeed, onRandomValue: hasMarker(row[column]) || hasMarker(row.code) });
  };
}

export function generateCase(seed) {
  const random = randomFrom(seed);
  const { chance, pick, below } = random;
  const schema = generateSchema(random);
  const migrations = generateMigrations(random, schema);
  // The first may reach the real database from elsewhere, and the sandbox by a sync.
  const synced = migrations.length > 0 && chance(15) ? migrations[0] : undefined;

  const history = (side, firstId, build) => {
    using model = modelDatabase([{ sql: schema }]);
    const steps = [];
    const add = (step) => {
      model.apply(step);
      steps.push(step);
    };
    const nextEdit = editor(random, side, firstId);
    build(add, (count) => Array.from({ length: count }, () => add(nextEdit(model.db))));
    return steps;
  };
  const real = history("real", 200, (add, edit) => {
    edit(below(4));
    if (synced) add(synced);
    edit(below(2));
  });
  const run = migrations.slice(0, chance(65) ? migrations.length : below(migrations.length + 1));
  const usual = pick(["migrate", "hand"]);
  const sandbox = history("sandbox", 100, (add, edit) => {
    for (const migration of run) {
      if (chance(20)) edit(1);
      add({ ...migration, by: chance(80) ? usual : pick(["migrate", "hand"]) });
    }
    edit(below(5));
  });
  return {
    seed,
    journalMode: pick(["wal", "delete"]),
    byTool: chance(10),
    schema,
    migrations,
    synced,
    real,
    sandbox,
    pending: migrations.slice(run.length),
    data: chance(70),
    allowsLoss: chance(50),
    winner: pick(["ours", "theirs"]),
    writerTables: pick([["events", "sessions"], ["events", "sessions"], ["sessions"]]),
    undo: chance(45) ? { writerGoesOn: chance(60), laterWrite: chance(25) } : undefined,
  };
}
