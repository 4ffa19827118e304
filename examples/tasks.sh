#!/bin/sh
# Runs the app with whichever runtime has SQLite built in.
app=$(dirname "$0")/app.mjs
if command -v bun >/dev/null 2>&1; then
  exec bun "$app" "$@"
elif node -e 'require("node:sqlite")' >/dev/null 2>&1; then
  exec node --no-warnings "$app" "$@"
fi
echo "This example needs Bun, or Node 22.13 or later, on PATH." >&2
exit 1
