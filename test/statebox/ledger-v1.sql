PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE sandboxes (
    id TEXT PRIMARY KEY COLLATE NOCASE, state TEXT NOT NULL, origin TEXT NOT NULL, profile TEXT,
    base_branch TEXT, base_commit TEXT NOT NULL, syncing_commit TEXT, baseline_sha256 TEXT,
    database_name TEXT NOT NULL, env TEXT NOT NULL, excluded TEXT NOT NULL, command TEXT, exit_code INTEGER,
    created_at TEXT NOT NULL, finished_at TEXT, head_commit TEXT, final_tree TEXT, final_fingerprint TEXT,
    purged_at TEXT);
INSERT INTO sandboxes VALUES('foo','promoted','local',NULL,'main','ea23eb35d0a5c0a7420cfbe95fc48fac453e91d0',NULL,'2caff8267eba141a7c2eb323f47c001fa748426fae5ee85637cfd308609eea8c','dev.db','{"DATABASE_URL":"/app/.statebox/sandboxes/foo/data/dev.db","SANDBOX_DB_PATH":"/app/.statebox/sandboxes/foo/data/dev.db","SANDBOX_ID":"foo","PORT":"35053"}','["dev.db","dev.db-wal","dev.db-shm","dev.db-journal",".statebox"]','["sh","scripts/agent_stub.sh"]',0,'2026-12-25T07:02:56.330Z','2026-12-25T07:02:57.240Z','3457909e93aa475c7e0882857e5dbd19958865c6','cfdf62b52e7ecc405b02a5ecec1a905e32828778','65024:2360276:20480:1798182176747723786:1798182176747723786',NULL);
CREATE TABLE snapshots (name TEXT UNIQUE, sha256 TEXT NOT NULL, bytes INTEGER NOT NULL, created_at TEXT NOT NULL);
INSERT INTO snapshots VALUES('before-promote-foo','2caff8267eba141a7c2eb323f47c001fa748426fae5ee85637cfd308609eea8c',16384,'2026-12-25T07:06:42.109Z');
INSERT INTO snapshots VALUES(NULL,'21ea24859488926e73ea8ad19f10f2ac70bf7ce1bcd7e595bf326a1d6187b1ad',20480,'2026-12-25T07:06:42.540Z');
CREATE TABLE promotions (
    number INTEGER PRIMARY KEY,
    sandbox_id TEXT NOT NULL REFERENCES sandboxes ON UPDATE CASCADE ON DELETE CASCADE,
    step TEXT NOT NULL, undo_step TEXT, branch TEXT NOT NULL, onto_commit TEXT NOT NULL, merge_commit TEXT,
    snapshot_name TEXT NOT NULL, before_sha256 TEXT NOT NULL, after_sha256 TEXT, rehearsed TEXT,
    command_pid INTEGER, updated_at TEXT NOT NULL);
INSERT INTO promotions VALUES(1,'foo','done',NULL,'main','ea23eb35d0a5c0a7420cfbe95fc48fac453e91d0','b06bfedb608a8759b4249511bc70dbb5c1864933','before-promote-foo','2caff8267eba141a7c2eb323f47c001fa748426fae5ee85637cfd308609eea8c','21ea24859488926e73ea8ad19f10f2ac70bf7ce1bcd7e595bf326a1d6187b1ad','{"tasks":{"inserted":0,"updated":1,"deleted":0}}',NULL,'2026-12-25T07:06:42.635Z');
COMMIT;
PRAGMA user_version = 1;
