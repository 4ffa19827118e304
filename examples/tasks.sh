#!/bin/sh
# Runs the app with whichever runtime has SQLite built in.
app=$(dirname "$0")/app.mjs
if command -v bun >/dev/null 2>&1; then
  exec bun "$app" "$@"
elif node -e 'require("node:sqlite")' >/dev/null 2>&1; then
  exec node --no-warnings "$app" "$@"
elif command -v statebox >/dev/null 2>&1; then
  # With this variable, statebox acts as the Bun that it is built on.
  BUN_BE_BUN=1 exec statebox "$app" "$@"
fi
echo "This example needs Bun, Node 22.13 or later, or statebox on PATH." >&2
exit 1
