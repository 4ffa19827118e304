# For reading and reviewing code. Every image also holds tasuku-runtime and statebox.
# docs/deployment.md describes the fields.
apt:
  - ca-certificates
  - curl
  - git
  - git-lfs
  - jq
  - libatomic1
  - libstdc++6
  - patch
  - procps
  - ripgrep
  - sqlite3
  - tini
  - unzip
  - xz-utils
npm:
  - bun@1.5.0
  - "@openai/codex@0.177.3"
claude_code: "@anthropic-ai/claude-code@2.1.358"
holds:
  - git --version
  - git-lfs --version
  - patch --version
  - unzip -v
  - xz --version
  - rg --version
  - jq --version
  - curl --version
  - sqlite3 --version
  - bun --version
  - bunx --version
  - node --version
  - npm --version
  - npx --version
  - codex --version
lacks: [cc, c++, gcc, g++, clang, python, python3, pnpm, yarn, corepack, osv-scanner, go, rustc, cargo]
