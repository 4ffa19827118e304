# shellcheck shell=sh
# Sets $bun to the executable of the `bun` package in the node_modules folder $1, and fails if there is none.
# That package's postinstall moves the executable out of a platform package and over a stub. Package managers
# may skip install scripts, and then it still lies where it was unpacked.
find_bun() {
  for bun in "$1"/bun/node_modules/@oven/bun-*/bin/bun "$1"/bun/../@oven/bun-*/bin/bun; do
    # Some unpack both the glibc and the musl build, of which only one starts.
    if [ -x "$bun" ] && "$bun" --version >/dev/null 2>&1; then return 0; fi
  done
  bun=$1/bun/bin/bun.exe
  [ -x "$bun" ]
}
