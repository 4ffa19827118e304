# Puts /workspace on a volume: it then takes no memory, and runs outlast a restart. Needs Compose 2.24.4 or newer.
#   docker compose -f docker-compose.external.yml -f docker-compose.volume.yml up -d
services:
  runtime:
    volumes:
      - workspace:/workspace
    # Compose can't take one entry out of a list, so this is the whole list again, without /workspace.
    tmpfs: !override
      - /tmp:exec,uid=1000,gid=1000,mode=1777,size=512m
      - /run/tasuku:noexec,uid=1000,gid=1000,mode=0700,size=16m
      - /home/bun/go:exec,uid=1000,gid=1000,mode=0700,size=2g
      - /home/bun/.cache:exec,uid=1000,gid=1000,mode=0700,size=4g
      - /home/bun/.codex:exec,uid=1000,gid=1000,mode=0700,size=256m

volumes:
  workspace:
