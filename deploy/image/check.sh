#!/bin/sh
# Checks this machine against the lists `holds` and `lacks` that plan.ts wrote in a folder.
set -eu
plan=$1
HOME=$(mktemp -d)
export HOME TMPDIR="$HOME"
status=0

while IFS= read -r command; do
  if ! output=$(sh -c "$command" 2>&1 </dev/null); then
    printf 'The profile holds "%s", which failed: %s\n' "$command" "$output" >&2
    status=1
  fi
done <"$plan/holds"

while IFS= read -r program; do
  if path=$(command -v "$program"); then
    printf 'The profile lacks %s, but there is %s\n' "$program" "$path" >&2
    status=1
  fi
done <"$plan/lacks"

rm -rf "$HOME"
exit "$status"
