#!/bin/sh
# Installs what is missing, then runs the project's own Bun with the given arguments.
# Needs either Node with npm, or any Bun, and no package's install script.
set -eu
CDPATH='' cd -P -- "$(dirname "$0")/.."
# shellcheck source=runtime/bin/find-bun.sh
. runtime/bin/find-bun.sh

version=$(sed -n 's/^ *"bun": "\([0-9.]*\)".*/\1/p' package.json)
stamp=node_modules/.installed-from-lock
wanted=$(cksum <bun.lock)

fail() {
  echo "$1" >&2
  exit 1
}

is_pinned() { [ "$("$1" --version 2>/dev/null)" = "$version" ]; }

# Another version of Bun may not read the lockfile, so the pinned one is fetched to do the installing.
fetch_bun() {
  mkdir -p "$1"
  echo '{}' >"$1/package.json"
  if command -v npm >/dev/null 2>&1; then
    npm install --prefix "$1" --global=false --include=optional --ignore-scripts --no-audit --no-fund "bun@$version"
  elif bun --version >/dev/null 2>&1; then
    (cd "$1" && bun add --ignore-scripts "bun@$version")
  else
    fail "This needs either Node with npm, or Bun, on PATH."
  fi
  find_bun "$1/node_modules"
}

if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ] || ! is_pinned node_modules/.bin/bun; then
  echo "Installing dependencies…" >&2
  bootstrap=$PWD/node_modules/.bootstrap-$$
  trap 'rm -rf "$bootstrap"' EXIT
  trap 'exit 130' HUP INT TERM
  bun=bun
  is_pinned bun || fetch_bun "$bootstrap" >&2 || fail "Could not fetch Bun $version from the package registry."
  "$bun" install --frozen-lockfile --ignore-scripts >&2
  if ! find_bun node_modules || ! is_pinned "$bun"; then
    fail "Bun $version does not start here. Remove node_modules and try again; on Alpine, add libstdc++ first."
  fi
  for name in bun bunx; do ln -sf "../${bun#node_modules/}" "node_modules/.bin/$name"; done
  echo "$wanted" >"$stamp"
  rm -rf "$bootstrap"
fi

PATH="$PWD/node_modules/.bin:$PATH"
exec bun "$@"
