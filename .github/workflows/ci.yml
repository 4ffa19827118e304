name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # As root, which the tests of mounts, namespaces and other users need. Git wants its caller to own the checkout.
      - run: sudo chown -R root:root . && sudo env CI=true "PATH=$PATH" .ci/run

  # What differs there for statebox: the system's SQLite, the file system, and no /proc.
  macos:
    runs-on: macos-15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: npm run build:binary
      - run: npm test -- test/database test/git test/cli/statebox
        env:
          TASUKU_TEST_BIN: dist
