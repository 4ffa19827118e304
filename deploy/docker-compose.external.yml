# A host for the EXTERNAL_RUNTIME provider. docs/deployment.md explains it, and how to put TLS in front.
#   TASUKU_RUNTIME_TOKEN=$(openssl rand -hex 32) docker compose -f docker-compose.external.yml up -d
name: tasuku

services:
  runtime:
    image: tasuku-runtime:${TASUKU_RUNTIME_PROFILE:-default}
    # Build the image if it is missing. Never pull it: anyone could publish one under this name.
    pull_policy: never
    build:
      context: ..
      args:
        AGENT_TOOLCHAIN_PROFILE: ${TASUKU_RUNTIME_PROFILE:-default}
        INCLUDE_CLAUDE_CODE: ${INCLUDE_CLAUDE_CODE:-true}
    environment:
      TASUKU_RUNTIME_TOKEN: ${TASUKU_RUNTIME_TOKEN:?set it to a secret of your own, such as the output of openssl rand -hex 32}
      TASUKU_RUNTIME_PROFILE: ${TASUKU_RUNTIME_PROFILE:-default}
      TASUKU_RUNTIME_MAX_RUNS: ${TASUKU_RUNTIME_MAX_RUNS:-4}
    ports:
      - 127.0.0.1:8787:8787
    restart: unless-stopped
    # Runs get 20 seconds to finish. Those left are then cancelled and finalized, and clients fetch the results.
    stop_grace_period: 120s
    user: "1000:1000"
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
    read_only: true
    pids_limit: 512
    # Docker mounts a tmpfs noexec and owned by root unless it is told otherwise.
    tmpfs:
      - /tmp:exec,uid=1000,gid=1000,mode=1777,size=512m
      - /run/tasuku:noexec,uid=1000,gid=1000,mode=0700,size=16m
      - /workspace:exec,uid=1000,gid=1000,mode=0700,size=8g
      - /home/bun/go:exec,uid=1000,gid=1000,mode=0700,size=2g
      - /home/bun/.cache:exec,uid=1000,gid=1000,mode=0700,size=4g
      - /home/bun/.codex:exec,uid=1000,gid=1000,mode=0700,size=256m
    logging:
      driver: json-file
      options:
        max-size: 10m
        max-file: "3"
