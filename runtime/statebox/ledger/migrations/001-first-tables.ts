export const firstTables = [
  `CREATE TABLE sandboxes (
    id TEXT PRIMARY KEY COLLATE NOCASE, state TEXT NOT NULL, origin TEXT NOT NULL, profile TEXT,
    base_branch TEXT, base_commit TEXT NOT NULL, syncing_commit TEXT, baseline_sha256 TEXT,
    database_name TEXT NOT NULL, env TEXT NOT NULL, excluded TEXT NOT NULL, command TEXT, exit_code INTEGER,
    created_at TEXT NOT NULL, finished_at TEXT, head_commit TEXT, final_tree TEXT, final_fingerprint TEXT,
    purged_at TEXT)`,
  "CREATE TABLE snapshots (name TEXT UNIQUE, sha256 TEXT NOT NULL, bytes INTEGER NOT NULL, created_at TEXT NOT NULL)",
  `CREATE TABLE promotions (
    number INTEGER PRIMARY KEY,
    sandbox_id TEXT NOT NULL REFERENCES sandboxes ON UPDATE CASCADE ON DELETE CASCADE,
    step TEXT NOT NULL, undo_step TEXT, branch TEXT NOT NULL, onto_commit TEXT NOT NULL, merge_commit TEXT,
    snapshot_name TEXT NOT NULL, before_sha256 TEXT NOT NULL, after_sha256 TEXT, rehearsed TEXT,
    command_pid INTEGER, updated_at TEXT NOT NULL, migrations TEXT, data TEXT)`,
];
