#!/bin/sh
# Installs what is missing, then runs the project's own Bun with the given arguments.
# Needs either Node with npm, or any Bun.
set -eu
cd "$(dirname "$0")/.."

stamp=node_modules/.installed-from-lock
wanted=$(cksum <bun.lock)
if [ ! -x node_modules/.bin/bun ] || [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
  version=$(sed -n 's/^ *"bun": "\([0-9.]*\)",\{0,1\}$/\1/p' package.json)
  echo "Installing dependencies…" >&2
  if [ "$(bun --version 2>/dev/null)" = "$version" ]; then
    bun install --frozen-lockfile >&2
  elif command -v npm >/dev/null 2>&1; then
    npm exec --yes --package "bun@$version" -- bun install --frozen-lockfile >&2
  else
    bun x "bun@$version" install --frozen-lockfile >&2
  fi
  echo "$wanted" >"$stamp"
fi

PATH="$PWD/node_modules/.bin:$PATH"
exec bun "$@"
