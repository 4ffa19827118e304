# shellcheck shell=sh disable=SC2154
# Starts an entry point from source with the Bun that this package depends on. A shell script, since a
# machine may have only Node or only Bun, and since `exec` keeps the terminal and signals intact.
# The caller sets $here (this folder) and $entry.
# shellcheck source=runtime/bin/find-bun.sh
. "$here/find-bun.sh"
root=${here%/runtime/bin}
folder=$root
until find_bun "$folder/node_modules"; do
  if [ -z "$folder" ]; then
    echo "$entry: the packages that it depends on are not installed. Run \`npm install\` or \`bun install\` in $root." >&2
    exit 1
  fi
  folder=${folder%/*}
done
# As the compiled binary does. The example app counts on it where there is no other Bun.
[ "${BUN_BE_BUN-}" != 1 ] || exec "$bun" "$@"
# Left to itself, Bun obeys the .env, bunfig.toml and tsconfig.json of the working folder.
exec "$bun" --no-env-file --no-install --config="$root/bunfig.toml" --tsconfig-override="$root/tsconfig.json" \
  "$here/$entry.ts" "$@"
