#!/bin/sh
# Installs this machine's binary from a folder of release files, through install.sh and a loopback server, and uses
# both commands once. Needs git and python3.
set -eu
release=$(cd "${1:?Usage: try-release.sh FOLDER}" && pwd)
database=$(cd "$(dirname "$0")/../examples" && pwd)/dev.db
work=$(mktemp -d)
pids=
trap 'kill $pids 2>/dev/null || :; wait; rm -rf "$work"' EXIT
cd "$work"

# Prints the first match of the sed expression $1 in the file $2, once there is one.
await() {
  tries=0
  until sed -n "$1" "$2" | grep .; do
    [ $((tries += 1)) -lt 120 ] || { cat "$2" >&2 && exit 1; }
    sleep 1
  done
}

mkdir -p host/latest
ln -s "$release" host/latest/download
: >host.log
python3 -u -m http.server --bind 127.0.0.1 --directory host 0 >host.log 2>&1 &
pids=$!
port=$(await 's/^Serving HTTP on .* port \([0-9]*\).*/\1/p' host.log)
STATEBOX_RELEASE_URL=http://127.0.0.1:$port STATEBOX_INSTALL_DIR=$work/bin sh "$release/install.sh"
[ "$(uname -sm)" != "Darwin arm64" ] || codesign --verify --strict bin/tasuku-runtime

export PATH="$work/bin:$PATH" HOME="$work"
git config --global user.name Release
git config --global user.email release@example.com
git init --quiet --initial-branch=main app
cd app
cp "$database" dev.db
git commit --quiet --allow-empty --message Start
statebox init --non-interactive --adapter raw-sqlite --db-path ./dev.db
statebox sandbox run --name try -- sh -c 'echo tried >note.txt'
statebox diff try
statebox promote try --yes
grep tried note.txt

export TASUKU_RUNTIME_TOKEN="a-token-for-trying-a-release-on-loopback-$$"
: >../server.log
TASUKU_RUNTIME_PORT=0 TASUKU_RUNTIME_ISOLATION=off tasuku-runtime serve >../server.log 2>&1 &
pids="$pids $!"
url=$(await 's/.*"address":"\([^"]*\)".*/\1/p' ../server.log)
tasuku-runtime run --url "$url" --repo . --db dev.db -- sh -c 'echo again >>note.txt'
