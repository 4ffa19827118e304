#!/bin/bash -p
# Starts tasuku-runtime or statebox, by the name that it was called with. bash, for `exec -a`; -p, so that BASH_ENV
# is not read. Left to itself, Bun obeys the .env, bunfig.toml and tsconfig.json of the working folder.
exec -a "$0" /usr/local/libexec/tasuku-runtime --no-env-file --no-install --config=/dev/null \
  --tsconfig-override=/usr/local/lib/tasuku/tsconfig.json /usr/local/lib/tasuku/main.js "$@"
