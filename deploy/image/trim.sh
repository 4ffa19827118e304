#!/bin/sh
# Follows the installation of review's packages, in the same layer.
set -eu
codex=/usr/local/lib/node_modules/@openai/codex

# Codex's voice chat needs a microphone, and its ripgrep is a second one.
rm -r "$codex"/node_modules/*/*/vendor/*/codex-resources/voice
ln -sf /usr/bin/rg "$codex"/node_modules/*/*/vendor/*/codex-path/rg
# Debian's git has some of its programs twice.
hardlink --quiet --ignore-time /usr/bin/git* /usr/bin/scalar /usr/lib/git-core

# The package turns its filter on for everyone. A run's checkout would then fail for want of the LFS server, and its
# commits would point at objects that end with the run.
git lfs uninstall --system --skip-repo

# The Bun that runs the program has the program's name, so that a run's `pkill bun` leaves the server alone.
mkdir -p /usr/local/libexec
ln -L /usr/local/bin/bun /usr/local/libexec/tasuku-runtime
