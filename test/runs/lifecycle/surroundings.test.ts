// The operator's certificate authority and tool folders, as the server's git and a run's tools meet them.
import { describe, expect, test } from "bun:test";
import { readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { probeKernel } from "../../../runtime/process/confinement/kernel-probe.ts";
import { startGitHost } from "../../support/git-host.ts";
import { makeRepository } from "../../support/programs.ts";
import { printed } from "../../support/runs.ts";
import { lacks, scratch, writeFiles } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";
import { makeAuthority } from "../../support/tls.ts";

const cannotConfine = lacks(probeKernel().lacking.length === 0, "Landlock and seccomp");
const TOOLS = [
  ["git", 'git ls-remote "$URL"'],
  ["bun", "bun -e 'console.log(await (await fetch(process.env.REFS)).text())'"],
  [
    "node",
    "node -e 'process.exit(fs.readFileSync(process.env.NODE_EXTRA_CA_CERTS).includes(process.env.CA) ? 0 : 1)' && echo main",
  ],
  ["curl", 'curl -fsS "$REFS"'],
  [
    "/usr/bin/python3",
    `/usr/bin/python3 -c 'import os, urllib.request as r; print(r.urlopen(os.environ["REFS"]).read())'`,
  ],
].filter(([program]) => !lacks(Bun.which(program), program));

for (const ISOLATION of ["off", "enforce"]) {
  describe.skipIf(ISOLATION === "enforce" && cannotConfine)(`with isolation ${ISOLATION}`, () => {
    test("EXTRA_CA_FILE is trusted by the server's git and a run's tools, and a key in it reaches nobody", async () => {
      const authority = makeAuthority();
      const tls = authority.issue(["localhost"]);
      using host = startGitHost(makeRepository(), { tls });
      const url = host.url.replace("127.0.0.1", "localhost");
      const settings = { ISOLATION, EGRESS_PRIVATE: "127.0.0.1/32,::1/128" };
      await using doubting = await startServer(settings);
      expect((await doubting.run("true", { repository: { url } })).error).toMatchObject({
        code: "repository_unreachable",
        message: expect.stringMatching(/certificate/i),
      });

      const EXTRA_CA_FILE = join(scratch(), "authority.pem");
      writeFileSync(EXTRA_CA_FILE, (tls.key + authority.ca).replaceAll("\n", "\r\n"), { mode: 0o600 });
      await using server = await startServer({ ...settings, EXTRA_CA_FILE });
      // The host is on loopback, which a confined run reaches only through its proxy.
      const env = {
        URL: url,
        REFS: `${url}/info/refs?service=git-upload-pack`,
        CA: authority.ca.split("\n")[1],
        NO_PROXY: "",
        no_proxy: "",
      };
      for (const [program, script] of TOOLS) {
        const { stdout, stderr } = await server.run(script, { repository: { url }, env, egress: { tier: "open" } });
        expect([program, stdout.tail, stderr.tail]).toEqual([program, expect.stringContaining("main"), ""]);
      }
      const { stdout } = await server.run('grep -c PRIVATE "$SSL_CERT_FILE"; grep -c BEGIN "$SSL_CERT_FILE"');
      expect(stdout.tail).toMatch(/^0\n\d{2,}\n$/);
      expect(readFileSync(EXTRA_CA_FILE, "utf8")).toContain("PRIVATE");
    });

    test("each run's cache starts as a copy of CACHE_SEED, with its links as links", async () => {
      const CACHE_SEED = writeFiles(scratch(), { "tool/version": "1\n" });
      symlinkSync("version", join(CACHE_SEED, "tool/link"));
      await using server = await startServer({ ISOLATION, CACHE_SEED });
      const script = "cd ~/.cache/tool; readlink link; cat link; echo 2 > link";
      for (const _ of [1, 2]) expect((await server.run(script)).stdout.tail).toBe("version\n1\n");
    });

    test("each run has its own part of GO_DIR, CACHE_DIR and CODEX_DIR, which goes with it, also after a crash", async () => {
      const mounts = { GO_DIR: scratch(), CACHE_DIR: scratch(), CODEX_DIR: join(scratch(), "made/at/start") };
      const settings = { ...mounts, ISOLATION, WORKSPACE: scratch("ws") };
      const left = () => Object.values(mounts).map((folder) => readdirSync(folder).length);
      // Go makes its modules read-only.
      const fill = `set -e; for folder in "$GOPATH" "$XDG_CACHE_HOME" "$CODEX_HOME"; do
        echo "$folder"; mkdir "$folder/mod"; echo private > "$folder/mod/file"; chmod -R a-w "$folder/mod"; done; echo ready`;
      await using server = await startServer(settings);
      const folders = (await printed(server, await server.start(`${fill}; sleep 600`), "ready"))
        .split("\n")
        .slice(0, 3);
      expect(folders.map((folder) => join(folder, ".."))).toEqual(Object.values(mounts));

      const second = await server.run(`${fill}; cat ${folders.map((folder) => `${folder}/mod/file`).join(" ")}`);
      expect(second.stdout.tail).toContain("ready");
      expect(second.stdout.tail.includes("private")).toBe(ISOLATION === "off");
      expect(left()).toEqual([1, 1, 1]);
      await server.stop("SIGKILL");
      await using _restarted = await startServer(settings);
      expect(left()).toEqual([0, 0, 0]);
    });
  });
}
