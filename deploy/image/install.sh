#!/bin/sh
# Installs the packages that plan.ts listed in a folder, and leaves no cache in the layer.
set -eu
plan=$1
HOME=$(mktemp -d)
export HOME TMPDIR="$HOME" DEBIAN_FRONTEND=noninteractive

if [ -s "$plan/apt" ]; then
  apt-get update
  xargs apt-get install --yes --no-install-recommends <"$plan/apt"
  apt-get clean
  rm -rf /var/lib/apt/lists/* /var/cache/debconf/*-old /var/lib/dpkg/*-old
fi
if [ -s "$plan/npm" ]; then
  xargs npm install --global --prefix /usr/local --no-audit --no-fund --no-update-notifier <"$plan/npm"
fi

# Remove setuid and setgid bits: no run needs them, and not every platform sets no-new-privileges.
find / -xdev -type f -perm /6000 -exec chmod ug-s {} +
rm -rf "$HOME"
