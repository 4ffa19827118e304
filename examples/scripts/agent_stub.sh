#!/bin/sh
# Stands in for a coding agent that was asked to "give tasks a priority".
# It writes a migration, runs it, edits the app, and adds a row to try the result.
set -eu
: "${SANDBOX_DB_PATH:?is not set. Run this in a sandbox: statebox agent run -- sh scripts/agent_stub.sh}"
export DATABASE_URL="$SANDBOX_DB_PATH"
cd "$(dirname "$0")/.."

set -- migrations/*_add_priority.sql
if [ -e "$1" ]; then
  echo "Tasks have a priority already."
else
  set -- migrations/*.sql
  migration=$(printf 'migrations/%03d_add_priority.sql' $(($# + 1)))
  cat >"$migration" <<'SQL'
ALTER TABLE tasks ADD COLUMN priority INTEGER NOT NULL DEFAULT 0;
CREATE INDEX tasks_by_priority ON tasks (priority);
UPDATE tasks SET priority = 1 WHERE title LIKE '%leak%';
SQL
  sh tasks.sh migrate "$migration"
  sed 's/^const ORDER = .*/const ORDER = "priority DESC, tasks.id";/' app.mjs >app.mjs.new
  mv app.mjs.new app.mjs
  echo "Wrote and ran $migration."
fi

sh tasks.sh add "Try the new order"
sh tasks.sh list
