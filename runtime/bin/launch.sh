# shellcheck shell=sh
# Starts an entry point from source with the Bun that this package depends on. A shell script, since a
# machine may have only Node or only Bun, and since `exec` keeps the terminal and signals intact.
# The caller sets $here (this folder) and $entry.
# shellcheck disable=SC2154
root=${here%/runtime/bin}
bun=bun
folder=$root
while [ -n "$folder" ]; do
  if [ -x "$folder/node_modules/bun/bin/bun.exe" ]; then
    bun=$folder/node_modules/bun/bin/bun.exe
    break
  fi
  folder=${folder%/*}
done
exec "$bun" --no-env-file --no-install --config="$root/bunfig.toml" "$here/$entry.ts" "$@"
