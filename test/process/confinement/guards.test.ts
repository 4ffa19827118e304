import { Database } from "bun:sqlite";
import { describe, expect, setDefaultTimeout, test } from "bun:test";
import { chmodSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { exec, makeRepository } from "../../support/programs.ts";
import { eventually, isRoot, lacks, projectRoot, writeFiles } from "../../support/scratch.ts";
import { cannotConfine, folderOf, giveTo, kernel, outputOf, PYTHON, serverAs, users } from "./support.ts";

setDefaultTimeout(120_000);
const python = (name, ...args) => ({
  command: [PYTHON, "-c", readFileSync(join(import.meta.dir, name), "utf8"), ...args],
});

const SHARED_LISTENER = `
import socket, sys
s = socket.socket(); s.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1); s.bind(("127.0.0.1", 0)); s.listen()
print(s.getsockname()[1], flush=True); sys.stdin.read()`;

async function attemptAll(user, ISOLATION) {
  await using cleanup = new AsyncDisposableStack();
  // The token file and the workspace lie inside a toolchain, which is readable all around them.
  const tools = writeFiles(folderOf(user), { "bin/tool": "", "lib/data": "data", token: "a-token-of-some-length" });
  for (const name of ["bin", "bin/tool", "token"]) giveTo(user, join(tools, name));
  const workspace = join(tools, "workspace");
  const settings = { ISOLATION, TOKEN_FILE: join(tools, "token"), WORKSPACE: workspace };
  const server = cleanup.use(await serverAs(user, settings, { path: [join(tools, "bin")] }));
  expect(await outputOf(server, `cat ${tools}/lib/data`)).toBe("data");
  const digest = await server.upload(join(tools, "lib/data"));
  const [blob] = new Bun.Glob(`**/*${digest}*`).scanSync({ cwd: workspace, absolute: true });

  const neighbourRun = await server.start({ ...python("neighbour.py"), egress: { tier: "open" } });
  const neighbour = JSON.parse(await eventually(async () => (await server.output(neighbourRun)).toString()));
  cleanup.defer(() => rmSync(neighbour.memory, { force: true }));

  // These start after the launchers did.
  const folder = folderOf(user);
  const unix = join(folder, "s");
  const tcp = cleanup.use(Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } }));
  cleanup.use(Bun.listen({ unix, socket: { data() {} } }));
  chmodSync(unix, 0o777);
  const udp = cleanup.adopt(await Bun.udpSocket({ hostname: "127.0.0.1" }), (socket) => socket.close());
  const sharing = cleanup.use(Bun.spawn([...user.prefix, PYTHON, "-c", SHARED_LISTENER], { stdin: "pipe" }));
  const shared_port = Number(Buffer.from((await sharing.stdout.getReader().read()).value).toString());

  const targets = {
    neighbour,
    host: { folder, unix, port: tcp.port, udp_port: udp.port, shared_port },
    server: server.pid,
    server_port: Number(new URL(server.url).port),
    token_file: settings.TOKEN_FILE,
    checkout: projectRoot,
    workspace,
    tools,
    blob,
  };
  const results = JSON.parse(await outputOf(server, python("attempts.py", JSON.stringify(targets))));
  await server.stop();
  const leftSegment = new RegExp(`^ *\\S+ +${neighbour.segment} `, "m").test(readFileSync("/proc/sysvipc/shm", "utf8"));
  return { results: Object.entries(results), leftMemory: existsSync(neighbour.memory) || leftSegment };
}

for (const user of users) {
  describe.skipIf(user.skip)(`as ${user.name}`, () => {
    test("every attempt on the host, the server and another run fails", async () => {
      const { results, leftMemory } = await attemptAll(user, "enforce");
      const expected = results.filter(([name]) => name.startsWith("signal") && kernel.landlockAbi < 6);
      expect(results.length).toBeGreaterThan(50);
      expect(results.filter(([, succeeded]) => succeeded)).toEqual(expected);
      expect(leftMemory).toBe(false);
    });

    test("with isolation off, the same attempts succeed", async () => {
      const { results } = await attemptAll(user, "off");
      expect(results.filter(([name, succeeded]) => !succeeded && !name.startsWith("maybe"))).toEqual([]);
    });

    test("a run holds no capability, and /healthz says what is enforced", async () => {
      await using server = await serverAs(user);
      const status = await outputOf(server, "grep -E '^(Cap(Inh|Prm|Eff|Amb)|NoNewPrivs)' /proc/self/status");
      expect(status.match(/\d+$/gm).map(Number)).toEqual([0, 0, 0, 0, 1]);
      expect((await (await server.call("/healthz")).json()).isolation).toMatchObject({
        mode: "enforce",
        files: true,
        network: true,
        host_ports: true,
        landlock_abi: kernel.landlockAbi,
      });
    });

    test("the proxy refuses by tier and by address, and the run records it", async () => {
      using service = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("reached") });
      await using server = await serverAs(user);
      const script = `curl -s --noproxy '' http://127.0.0.1:${service.port}/`;
      for (const [tier, allow] of [["allowlist", ["example.com"]], ["open"]]) {
        const run = await server.run(script, { egress: { tier, allow } });
        expect(run.stdout.tail).toContain(`127.0.0.1:${service.port} is refused at the tier "${tier}"`);
        expect(run.egress).toEqual([{ host: "127.0.0.1", port: service.port, allowed: false, count: 1 }]);
      }
    });

    test("what a run plants in its git folder and database never acts outside", async () => {
      const outside = writeFiles(folderOf(user), { "secret.txt": "outside secret" });
      using database = new Database(join(outside, "app.db"));
      database.run("create table t (a)");
      await using server = await serverAs(user);
      const script = `
        printf '#!/bin/sh\\ntouch ${outside}/ran; cat\\n' > "$HOME/hook"; chmod +x "$HOME/hook"; mkdir -p .git/hooks
        for name in pre-commit post-commit reference-transaction; do cp "$HOME/hook" .git/hooks/$name; done
        git config core.fsmonitor "$HOME/hook"; git config filter.x.clean "$HOME/hook"; echo '* filter=x' > .gitattributes
        ln -s ${outside}/secret.txt link.out; mkfifo fifo.out; ln -sf ${outside}/app.db "$SANDBOX_DB_PATH"`;
      const run = await server.run(script, {
        repository: await server.bundle(makeRepository()),
        database: { blob: await server.upload(join(outside, "app.db")) },
        outputs: ["*.out"],
      });
      expect(run.exit_code).toBe(0);
      expect(existsSync(join(outside, "ran"))).toBe(false);
      expect(JSON.stringify(run.warnings)).toContain("link.out");
      expect(JSON.stringify(run.warnings)).toContain("database");
      expect(run.artifacts.map(({ name }) => name).filter((name) => /\.out$|\.db$/.test(name))).toEqual([]);
    });
  });
}

const noNamespace = cannotConfine || lacks(isRoot && Bun.which("ip") && Bun.which("unshare"), "root, ip and unshare");

test.skipIf(noNamespace)("an address beyond loopback is reached only through the proxy", async () => {
  const setUp = 'ip link set lo up && ip address add 10.9.8.7/32 dev lo && exec "$@"';
  const script = join(import.meta.dir, "beyond-loopback.ts");
  const { stdout, stderr } = await exec(["unshare", "--net", "sh", "-c", setUp, "sh", process.execPath, script]);
  const expected = { enforce: "direct: 7, proxy: reached", off: "reacheddirect: 0, proxy: reached" };
  expect(JSON.parse(stdout || JSON.stringify(stderr))).toEqual([expected, expected]);
});
