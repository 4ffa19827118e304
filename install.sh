#!/bin/sh
# Installs statebox and tasuku-runtime, which are one binary, from a release.
#
#   STATEBOX_VERSION      such as 0.1.0 (default: the latest release)
#   STATEBOX_INSTALL_DIR  default: ~/.local/bin, or /usr/local/bin as root
#   STATEBOX_RELEASE_URL  the address above latest/download/ and download/vVERSION/ (default: where this copy
#                         was published)
#
# Nothing happens before the last line, so a download of this script that breaks off does nothing.
set -eu

# A release fills this in.
stamped_url=''

say() { printf '%s\n' "$*" >&2; }
has() { command -v "$1" >/dev/null 2>&1; }

fail() {
  say "install.sh: $1"
  [ $# -lt 2 ] || say "$2"
  exit 1
}

choose_release() {
  base=${STATEBOX_RELEASE_URL:-$stamped_url}
  [ -n "$base" ] || fail "this copy does not come from a release, so it has no address to download from." \
    "Set STATEBOX_RELEASE_URL, or build from a checkout with: npm run install:local"
  base=${base%/}
  host=${base#*://}
  host=${host%%/*}
  case $host in *@*) fail "STATEBOX_RELEASE_URL must not hold a user name or password." ;; esac
  # The checksum comes from the same place as the binary, so nobody may be able to change both on the way.
  case ${base%%://*}://${host%:*} in
    https://?*) protocols='=https' ;;
    http://127.0.0.1 | http://localhost) protocols='=http,https' ;;
    *) fail "STATEBOX_RELEASE_URL must start with https://, or http:// for 127.0.0.1 or localhost." ;;
  esac

  version=${STATEBOX_VERSION:-latest}
  version=${version#v}
  case $version in
    latest) release=$base/latest/download ;;
    [!0-9]* | *[!0-9A-Za-z.+-]* | '') fail "STATEBOX_VERSION must be a version such as 0.1.0, or latest." ;;
    *) release=$base/download/v$version ;;
  esac
}

choose_platform() {
  system=$(uname -s) machine=$(uname -m)
  case $machine in
    x86_64 | amd64) arch=amd64 ;;
    aarch64 | arm64) arch=arm64 ;;
    *) fail "there is no build for $machine, only for amd64 and arm64." ;;
  esac
  case $system in
    Linux)
      platform=linux-$arch
      # A glibc system may have musl installed beside it, so its loader's presence says nothing.
      case $(ldd --version 2>&1 || :) in *musl*) platform=$platform-musl ;; esac
      ;;
    Darwin)
      # A shell under Rosetta reports x86_64.
      [ "$(sysctl -n sysctl.proc_translated 2>/dev/null || :)" != 1 ] || arch=arm64
      platform=darwin-$arch
      ;;
    *) fail "there is no build for $system, only for Linux and macOS." "On Windows, run this inside WSL." ;;
  esac
}

choose_folder() {
  if [ -n "${STATEBOX_INSTALL_DIR:-}" ]; then
    folder=$STATEBOX_INSTALL_DIR
  elif [ "$(id -u)" = 0 ]; then
    folder=/usr/local/bin
  else
    folder=${HOME:?is not set. Set it, or STATEBOX_INSTALL_DIR}/.local/bin
  fi
  case $folder in
    /*) ;;
    \~ | \~/*) folder=$HOME${folder#?} ;;
    *) folder=$PWD/$folder ;;
  esac
  folder=${folder%/}
  for name in tasuku-runtime statebox; do
    [ ! -d "$folder/$name" ] || fail "$folder/$name is a folder." "Move it, or set STATEBOX_INSTALL_DIR."
  done
}

# On the same file system as the commands, so that a rename replaces them whole.
make_stage() {
  stage=$(mkdir -p "$folder" && mktemp -d "$folder/.tasuku-runtime.XXXXXX") ||
    fail "can't write to $folder." "Set STATEBOX_INSTALL_DIR to a folder of your own."
  trap 'rm -rf "$stage"' EXIT
  trap 'exit 130' HUP INT TERM
}

download() {
  if has curl; then
    curl --fail --silent --show-error --location --globoff --proto "$protocols" --retry 2 \
      --connect-timeout 30 --speed-limit 1 --speed-time 60 --output "$stage/$1" "$release/$1"
  elif has wget; then
    wget -q -O "$stage/$1" "$release/$1"
  else
    fail "this needs curl or wget."
  fi || fail "could not download $release/$1." "Check the address, STATEBOX_VERSION and the free space in $folder."
}

sha256() {
  if has sha256sum; then
    sha256sum
  elif has shasum; then
    shasum -a 256
  elif has openssl; then
    openssl dgst -sha256 -r
  else
    fail "this needs sha256sum, shasum or openssl to check the download."
  fi
}

fetch_binary() {
  asset=tasuku-runtime-$platform.gz
  download SHA256SUMS
  expected=$(awk -v name="$asset" '$2 == name { print $1 }' "$stage/SHA256SUMS")
  [ -n "$expected" ] || fail "$release/SHA256SUMS does not list $asset."
  say "Downloading $release/$asset"
  download "$asset"
  actual=$(sha256 <"$stage/$asset")
  [ "${actual%% *}" = "$expected" ] ||
    fail "$asset does not match its checksum. Nothing was installed." "Expected $expected, got ${actual%% *}."
  gzip -dc <"$stage/$asset" >"$stage/tasuku-runtime" || fail "could not unpack $asset in $folder."
  chmod 755 "$stage/tasuku-runtime"
  ln -s tasuku-runtime "$stage/statebox"
}

try_binary() {
  case $platform in
    *-musl) needs="It needs libstdc++ (on Alpine: apk add libstdc++)" ;;
    linux-*) needs="It needs glibc 2.17 or later" ;;
    *) needs="It needs macOS 13 or later" ;;
  esac
  installed=$("$stage/statebox" --version </dev/null) ||
    fail "the binary does not start here. Nothing was installed." "$needs, and a folder that allows programs to run."
}

main() {
  [ $# -eq 0 ] || fail "it takes no arguments." "Set STATEBOX_VERSION, STATEBOX_INSTALL_DIR or STATEBOX_RELEASE_URL."
  choose_release
  choose_platform
  choose_folder
  make_stage
  fetch_binary
  try_binary
  mv -f "$stage/tasuku-runtime" "$folder/tasuku-runtime"
  mv -f "$stage/statebox" "$folder/statebox"

  say "Installed statebox and tasuku-runtime $installed in $folder"
  case :$PATH: in
    *:"$folder":* | *:"$folder"/:*)
      found=$(command -v statebox || :)
      [ "${found%/*}" = "$folder" ] || [ "${found%/*}" = "$folder/" ] || say "Another statebox comes first on your PATH: $found"
      ;;
    *) say "Add $folder to your PATH to use them by name." ;;
  esac
  has git || say "They need git, which is not on your PATH."
}

main "$@"
