# profiles/*.yml says what each profile holds. docs/deployment.md describes the arguments.
ARG AGENT_TOOLCHAIN_PROFILE=default
ARG INCLUDE_CLAUDE_CODE=true
ARG BASE_IMAGE=docker.io/library/debian:trixie-20261104-slim
ARG NODE_IMAGE=docker.io/library/node:24.16.0-trixie-slim
ARG OSV_SCANNER_IMAGE=ghcr.io/google/osv-scanner:v2.5.0
ARG GO_IMAGE=docker.io/library/golang:1.26.3-trixie
ARG RUST_IMAGE=docker.io/library/rust:1.96.0-slim-trixie

FROM ${NODE_IMAGE} AS node-source
FROM ${OSV_SCANNER_IMAGE} AS osv-scanner-source
FROM ${GO_IMAGE} AS go-source

# The toolchain without rustup, which would want to write beside it.
FROM ${RUST_IMAGE} AS rust-source
RUN cp -a "$(rustc --print sysroot)" /toolchain && rm -rf /toolchain/share/doc && chmod -R go-w /toolchain

FROM node-source AS source
WORKDIR /source
COPY package.json bun.lock bunfig.toml ./
RUN npm install --global --prefix /usr/local --cache /tmp/npm "bun@$(node --print 'require("./package.json").dependencies.bun')" \
  && bun install --frozen-lockfile --production --omit=optional --ignore-scripts --cache-dir /tmp/bun \
  && rm -r /tmp/npm /tmp/bun
COPY runtime/protocol runtime/protocol

FROM source AS plan
COPY deploy/image/*.ts deploy/image/
COPY profiles profiles
ARG AGENT_TOOLCHAIN_PROFILE
ARG INCLUDE_CLAUDE_CODE
RUN bun deploy/image/plan.ts /plan "$AGENT_TOOLCHAIN_PROFILE" "$INCLUDE_CLAUDE_CODE"

# A bundle for the image's own Bun. The compiled binary would be a second Bun, and it stands in for the first only under
# BUN_BE_BUN=1, which children inherit: Claude Code, and whatever a run compiles, would then start as Bun too.
FROM source AS program
COPY tsconfig.json ./
COPY runtime runtime
RUN bun build --target=bun --splitting --minify-syntax --minify-whitespace --outdir=/out runtime/bin/main.ts >/dev/null \
  && echo '{}' >/out/tsconfig.json

FROM ${BASE_IMAGE} AS profile-review
RUN groupadd --gid 1000 bun \
  && useradd --uid 1000 --gid bun --shell /bin/bash --no-log-init --no-create-home bun \
  && install -d -o bun -g bun -m 0700 /workspace /run/tasuku /home/bun /home/bun/go /home/bun/.cache /home/bun/.codex \
  && ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
  && ln -s ../lib/node_modules/npm/bin/npx-cli.js /usr/local/bin/npx \
  && ln -s tasuku-runtime /usr/local/bin/statebox
COPY --from=node-source /usr/local/bin/node /usr/local/bin/node
COPY --from=node-source /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
COPY deploy/image/install.sh deploy/image/trim.sh deploy/image/check.sh /usr/local/share/tasuku/
COPY --from=plan /plan/review /usr/local/share/tasuku/review
RUN sh /usr/local/share/tasuku/install.sh /usr/local/share/tasuku/review && sh /usr/local/share/tasuku/trim.sh
COPY --from=plan /plan/claude-code /usr/local/share/tasuku/claude-code
RUN sh /usr/local/share/tasuku/install.sh /usr/local/share/tasuku/claude-code

FROM profile-review AS profile-default
COPY --from=plan /plan/default /usr/local/share/tasuku/default
COPY --from=node-source /usr/local/include/node /usr/local/include/node
# node-gyp downloads Node's headers unless its cache has that version's, and has no other place to look for them.
RUN cache=/usr/local/share/tasuku/cache/node-gyp/$(node --print process.versions.node) \
  && gyp=/usr/local/lib/node_modules/npm/node_modules/node-gyp \
  && mkdir -p "$cache/include" && ln -s /usr/local/include/node "$cache/include/node" \
  && jq --exit-status .installVersion "$gyp/package.json" >"$cache/installVersion" \
  && ln -s "$gyp/bin/node-gyp.js" /usr/local/bin/node-gyp \
  && sh /usr/local/share/tasuku/install.sh /usr/local/share/tasuku/default
ENV TASUKU_RUNTIME_CACHE_SEED=/usr/local/share/tasuku/cache
COPY --from=osv-scanner-source /osv-scanner /usr/local/bin/osv-scanner

FROM profile-default AS profile-full
COPY --from=go-source /usr/local/go /usr/local/go
COPY --from=rust-source /toolchain /usr/local/rust
COPY --from=plan /plan/full /usr/local/share/tasuku/full
# Links, because a login shell, which is what the agents start, resets PATH.
RUN ln -s /usr/local/go/bin/* /usr/local/rust/bin/* /usr/local/bin/ \
  && sh /usr/local/share/tasuku/install.sh /usr/local/share/tasuku/full

FROM profile-${AGENT_TOOLCHAIN_PROFILE}
ARG AGENT_TOOLCHAIN_PROFILE
COPY deploy/image/entrypoint.sh /usr/local/bin/tasuku-entrypoint
COPY deploy/image/command.sh /usr/local/bin/tasuku-runtime
COPY --from=plan /plan/check /usr/local/share/tasuku/check
RUN chmod 0755 /usr/local/bin/tasuku-entrypoint /usr/local/bin/tasuku-runtime \
  && sh /usr/local/share/tasuku/check.sh /usr/local/share/tasuku/check
LABEL org.opencontainers.image.title="tasuku-runtime" \
  org.opencontainers.image.description="Runs AI coding agents in sandboxes that branch both code and data"
ENV HOME=/home/bun \
  LANG=C.UTF-8 \
  TASUKU_RUNTIME_PROFILE=${AGENT_TOOLCHAIN_PROFILE} \
  TASUKU_RUNTIME_HOST=0.0.0.0 \
  TASUKU_RUNTIME_WORKSPACE=/workspace \
  TASUKU_RUNTIME_GO_DIR=/home/bun/go \
  TASUKU_RUNTIME_CACHE_DIR=/home/bun/.cache \
  TASUKU_RUNTIME_CODEX_DIR=/home/bun/.codex
# Bun would start threads for these on demand, and abort if a run had just used up the pids. Runs don't inherit them.
ENV BUN_JSC_useConcurrentGC=0 \
  BUN_JSC_useConcurrentJIT=0 \
  BUN_JSC_numberOfGCMarkers=1 \
  BUN_JSC_useWarmUpMarkedBlocks=0 \
  BUN_JSC_useBackgroundPrefaultForLargeBuffers=0 \
  UV_THREADPOOL_SIZE=8
USER bun
WORKDIR /home/bun
EXPOSE 8787
HEALTHCHECK --interval=10s --timeout=10s --start-period=30s CMD ["tasuku-runtime", "healthz"]
# -s: where a platform's own daemon is process 1, tini still reaps what is below it.
ENTRYPOINT ["tini", "-s", "--", "tasuku-entrypoint"]
CMD ["tasuku-runtime", "serve"]
# Last, so that a change to the source replaces this layer alone.
COPY --from=program /out /usr/local/lib/tasuku
