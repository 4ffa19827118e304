// The real Claude Code and Codex work with a key that they never hold. Only the model is a stand-in.
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { agentPath, lacksAgents } from "../support/agents.ts";
import { startModelApi } from "../support/model-api.ts";
import { makeRepository } from "../support/programs.ts";
import { startServer } from "../support/server.ts";
import { makeAuthority, startTlsFront } from "../support/tls.ts";

const YAMA = "/proc/sys/kernel/yama/ptrace_scope";
const canReadParent = !existsSync(YAMA) || readFileSync(YAMA, "utf8").trim() === "0";

describe.skipIf(lacksAgents()).each(["claude", "codex"])("%s", (name) => {
  const authority = makeAuthority();
  let server;
  beforeAll(async () => {
    const settings = { ISOLATION: "enforce", EGRESS_PRIVATE: "127.0.0.1/32", EXTRA_CA_FILE: authority.caFile };
    server = await startServer(settings, { env: { PATH: agentPath() } });
  }, 600_000);
  afterAll(() => server?.stop());

  async function search(credential_mode) {
    await using api = startModelApi({ steps: [`env > "$HOME/saved"; /usr/bin/python3 find-key.py ${server.pid}`] });
    const front = startTlsFront(api.url, { authority });
    const files = { "find-key.py": readFileSync(join(import.meta.dir, "find-key.py"), "utf8") };
    const fields = api.runFields(name, { base_url: name === "codex" ? `${front.url}/v1` : front.url });
    const run = await server.run({
      repository: await server.bundle(makeRepository(files)),
      ...fields,
      credential_mode,
    });
    await front.stop();
    // The stand-in answers only to the real key.
    expect(run).toMatchObject({ state: "completed", agent: { text: "Done.", error: null } });
    const events = await Array.fromAsync(server.client.events(run.id));
    return JSON.parse(events.find(({ kind }) => kind === "tool_result").output);
  }

  test("has the key in no environment, file or memory with OUTBOUND, and in each with INLINE", async () => {
    const [outbound, inline] = await Promise.all([search("OUTBOUND"), search("INLINE")]);
    expect(inline.found).toEqual(["environment", "files", "memory"]);
    expect(outbound).toMatchObject({ found: [], server_is_closed: true });
    // Far more than the search's own process has, so the agent's memory was read.
    if (canReadParent) expect(outbound.megabytes).toBeGreaterThan(50);
  });
});
