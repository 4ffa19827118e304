import { afterAll, beforeAll, describe, expect, setDefaultTimeout, test } from "bun:test";
import { chmodSync, existsSync, lstatSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { makeRepository } from "../../support/programs.ts";
import { lacks, scratch, writeFiles } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";
import { cannotConfine, folderOf, outputOf, PYTHON, serverAs, users } from "./support.ts";

setDefaultTimeout(120_000);
const without = (...tools) => tools.some((tool) => lacks(Bun.which(tool, { PATH: "/usr/local/bin:/usr/bin" }), tool));

async function startRegistry() {
  const files = {
    "package/package.json": '{"name":"greet","version":"1.0.0","bin":{"greet":"cli.js"}}',
    "package/cli.js": '#!/usr/bin/env node\nconsole.log("greetings")',
  };
  const tarball = await new Bun.Archive(files, { compress: "gzip" }).bytes();
  return Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch({ url }) {
      if (url.endsWith(".tgz")) return new Response(tarball);
      const version = { ...JSON.parse(files["package/package.json"]), dist: { tarball: `${url}/-/greet-1.0.0.tgz` } };
      return Response.json({ name: "greet", "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": version } });
    },
  });
}

const SOCKETS = `
import asyncio, os, socket, threading, time
def pair(family, address, backlog=8):
    server = socket.socket(family); server.bind(address); server.listen(backlog)
    return server, server.getsockname()
# A blocking client waits for room in a full queue, and a closed client is seen to close.
for family, address in [(socket.AF_INET, ("127.0.0.1", 0)), (socket.AF_UNIX, "relative.sock"), (socket.AF_UNIX, "\\0own%d" % os.getpid())]:
    server, name = pair(family, address, 1)
    def accept():
        time.sleep(0.2)
        for _ in range(4): assert server.accept()[0].recv(1) == b""
    thread = threading.Thread(target=accept); thread.start()
    for _ in range(4):
        with socket.socket(family) as client: client.connect(name)
    thread.join()
# A port that was only tried is free again, and unused sockets don't pile up.
with socket.socket() as probe: probe.bind(("127.0.0.1", 0)); name = probe.getsockname()
server, _ = pair(socket.AF_INET, name)
for _ in range(3000): socket.socket().close()
async def call(): await asyncio.open_connection(*name)
asyncio.run(call())
print("ok")`;

const DEV_SERVER = {
  "server.js": 'require("http").createServer((_, reply) => reply.end("page")).listen(process.env.PORT);',
  "page.test.js": `require("node:test")("page", async () => {
    require("os").networkInterfaces();
    require("assert").equal(await (await fetch("http://localhost:" + process.env.PORT)).text(), "page");
  });`,
};

const AMID_SIGNALS = `
const [http, { spawn }] = [require("http"), require("child_process")];
const again = () => spawn("sh", ["-c", "sleep 0.01; kill -ALRM " + process.pid]).on("exit", again);
process.on("SIGALRM", () => {});
again();
const site = http.createServer((_, reply) => reply.end()).listen(0, async () => {
  let pages = 0;
  const get = (done) => http.get({ port: site.address().port, agent: false }, (reply) => reply.resume().on("end", done));
  await Promise.all(Array.from({ length: 10 }, async () => {
    for (let count = 0; count < 20; count++, pages++) await new Promise(get);
  }));
  console.log(pages + " pages");
  process.exit();
});`;

const POSTGRES = existsSync("/usr/lib/postgresql")
  ? [...new Bun.Glob("*/bin/initdb").scanSync({ cwd: "/usr/lib/postgresql", absolute: true })][0]
  : undefined;

const SYSTEM_V = `
import ctypes, os
libc = ctypes.CDLL(None); libc.shmat.restype = ctypes.c_void_p
made = libc.shmget(42, 4096, 0o3600)
if os.fork() == 0:
    ctypes.memmove(libc.shmat(libc.shmget(42, 0, 0), None, 0), b"shared", 6); os._exit(0)
os.wait()
print(ctypes.string_at(libc.shmat(made, None, 0)).decode(), libc.shmget(42, 1, 0o3600), libc.shmget(42, 8192, 0))
print(libc.shmctl(made, 0, None), libc.shmget(42, 0, 0))`;

const JAVA = `class Loopback { public static void main(String[] none) throws Exception {
  var found = java.net.NetworkInterface.getByInetAddress(java.net.InetAddress.getByName("127.0.0.1"));
  System.out.println(found.isLoopback() + " " + found.isUp() + " " + found.getInterfaceAddresses());
} }`;

for (const user of users) {
  describe.skipIf(user.skip)(`confined, as ${user.name}`, () => {
    let server;
    beforeAll(async () => {
      // Too deep for any socket's path.
      const WORKSPACE = join(folderOf(user), "workspace-".repeat(10));
      server = await serverAs(user, { EGRESS_PRIVATE: "127.0.0.1/32", WORKSPACE });
    });
    afterAll(() => server?.stop());
    const python = (code) => outputOf(server, { command: [PYTHON, "-c", code] });

    test("git commits and clones, and the change comes back", async () => {
      const script = `echo new > new.txt && git add . && git -c user.name=A -c user.email=a@example.com commit -qm Add &&
        git gc -q && git clone -q . "$TMPDIR/copy" && git -C "$TMPDIR/copy" log --format=%s`;
      const run = await server.run(script, { repository: await server.bundle(makeRepository()) });
      expect([run.stdout.tail, run.stderr.tail, run.warnings]).toEqual(["Add\nStart\n", "", []]);
      expect(run.artifacts.map(({ name }) => name)).toContain("changes.bundle");
    });

    for (const install of ["npm install --no-audit --no-update-notifier", "bun add"]) {
      test.skipIf(without("node", "npm"))(`${install} works through the proxy`, async () => {
        using registry = await startRegistry();
        const script = `echo {} > package.json; ${install} --registry ${registry.url} greet >&2 && node_modules/.bin/greet`;
        const run = await server.run(script, { egress: { tier: "allowlist", allow: ["127.0.0.1"] } });
        expect(run.stdout.tail || run.stderr.tail).toBe("greetings\n");
        expect(run.egress).toMatchObject([{ host: "127.0.0.1", port: registry.port, allowed: true }]);
      });
    }

    test.skipIf(without("node", "curl"))("a dev server passes its tests", async () => {
      const script = `node server.js & until curl -s localhost:$PORT; do sleep 0.1; done; node --test >&2`;
      expect(await outputOf(server, script, { repository: await server.bundle(makeRepository(DEV_SERVER)) })).toBe(
        "page",
      );
    });

    test("bun serves, fetches and writes a database", async () => {
      const code = `using site = Bun.serve({ port: 0, fetch: () => new Response("page") });
        const db = new (require("bun:sqlite").Database)("a.db"); db.run("pragma journal_mode=wal; create table t (a)");
        console.log(await (await fetch(site.url)).text());`;
      expect(await outputOf(server, { command: ["bun", "-e", code] })).toBe("page\n");
    });

    test.skipIf(without("cc"))("a C program compiles and runs", async () => {
      const script = `echo 'int puts(const char *); int main() { puts("built"); }' > a.c && cc a.c && ./a.out`;
      expect(await outputOf(server, script)).toBe("built\n");
    });

    test("python has a process pool and a pseudo-terminal", async () => {
      expect(await python("import multiprocessing as m; print(m.Pool(2).map(abs, [-1, -2]))")).toBe("[1, 2]\n");
      const terminal = `import pty; pty.spawn(["sh", "-c", "test -t 0 && echo terminal > /dev/tty"])`;
      expect(await python(terminal)).toBe("terminal\r\n");
    });

    test.skipIf(without("chromium"))("Chromium starts, and the short path to TMPDIR ends with the run", async () => {
      const script = `echo "$TMPDIR"; chromium --headless --no-sandbox --disable-gpu --disable-background-networking \\
        --user-data-dir="$HOME/profile" --dump-dom 'data:text/html,<script>document.write(6 * 7)</script>'`;
      const [tmp, page] = (await outputOf(server, script)).split("\n");
      expect(page).toContain("<body>42</body>");
      expect(lstatSync(tmp, { throwIfNoEntry: false })).toBeUndefined();
    });

    test("its processes share System V memory by a key", async () => {
      expect(await python(SYSTEM_V)).toBe("shared -1 -1\n0 -1\n");
    });

    // PostgreSQL itself refuses to run as root.
    if (user.uid !== 0) {
      test.skipIf(lacks(POSTGRES, "PostgreSQL"))("PostgreSQL starts in setup, and again in the command", async () => {
        const start = `PATH=${join(POSTGRES, "..")}:$PATH; export PGDATA=$HOME/pg PGHOST=127.0.0.1 PGPORT=$PORT
          [ -e "$PGDATA" ] || initdb --no-sync >&2; pg_ctl start -o "-F -k $TMPDIR" >&2; psql -d postgres -qAt`;
        const setup = [["sh", "-ec", `${start} -c 'create table t as select generate_series(1, 1000) n'`]];
        const parallel = "set min_parallel_table_scan_size = 0; set parallel_setup_cost = 0";
        expect(await outputOf(server, `${start} -c '${parallel}' -c 'select sum(n) from t'`, { setup })).toBe(
          "500500\n",
        );
      });
    }

    test.skipIf(without("javac"))("Java sees the loopback interface", async () => {
      const script = `echo '${JAVA}' > Loopback.java; java -XX:TieredStopAtLevel=1 Loopback.java`;
      expect(await outputOf(server, script)).toMatch(/^true true .*127\.0\.0\.1\/8 /);
    });

    test("its own sockets behave as usual", async () => {
      expect(await python(SOCKETS)).toBe("ok\n");
    });

    test.skipIf(without("bash"))("a shell substitutes processes, and touches its streams", async () => {
      const script = `set -e; touch /dev/null /dev/stdout; chmod 640 /dev/stdout; cat <(echo one) - <<< two; stat -Lc %a /dev/stdout`;
      expect(await outputOf(server, { command: ["bash", "-c", script] })).toBe("one\ntwo\n640\n");
    });

    test.skipIf(without("cc", "make"))("make builds in parallel", async () => {
      const script = `for n in a b c d; do echo "int $n;" > $n.c; done; echo 'int main() {}' > m.c
        echo 'm: a.o b.o c.o d.o' > Makefile; make -s -j4 && ./m && echo built`;
      expect(await outputOf(server, script)).toBe("built\n");
    });

    for (const program of ["node", "bun"]) {
      test.skipIf(without("node"))(`${program} connects while signals arrive`, async () => {
        expect(await outputOf(server, { command: [program, "-e", AMID_SIGNALS] })).toBe("200 pages\n");
      });
    }

    test("python connects while signals arrive, with the remedy that the manual gives", async () => {
      const code = `
import signal, socket
signal.signal(signal.SIGALRM, lambda *_: None); signal.siginterrupt(signal.SIGALRM, False)
signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002); server = socket.create_server(("127.0.0.1", 0))
for _ in range(500):
    with socket.create_connection(server.getsockname()) as client: client.send(b"x"); server.accept()[0].close()
signal.setitimer(signal.ITIMER_REAL, 0); print("ok")`;
      expect(await python(code)).toBe("ok\n");
    });

    test("it changes its own files and processes", async () => {
      const script = `set -e; name=$(printf 'caf\\351'); mkdir d; touch -d @1000 "d/$name"; chmod 604 "d/$name"; ln -s /etc d/link
        touch -h -d @2000 d/link; chown -h "$(id -u)" d/link; cp -a d e; tar cf t.tar e; rm -r e; tar xpf t.tar
        stat -c '%a %Y' e/*; sleep 9 & renice -n 19 -p $! > /dev/null; prlimit --pid $! --core=0; kill $!`;
      expect(await outputOf(server, script)).toBe("604 1000\n777 2000\n");
    });
  });
}

test.skipIf(cannotConfine)("tools in the server's home folder run, and the rest of it stays closed", async () => {
  const home = writeFiles(scratch("home"), {
    ".tool/bin/one": '#!/bin/sh\ncat "${0%/*}/../lib/data"',
    ".tool/lib/data": "one ",
    ".tool/credentials.toml": "secret",
    ".local/share/two/two": "#!/bin/sh\nprintf two",
    ".local/share/keys": "secret",
    ".ssh/id": "secret",
  });
  for (const name of [".tool/bin/one", ".local/share/two/two"]) chmodSync(join(home, name), 0o755);
  mkdirSync(join(home, ".local/bin"));
  symlinkSync("../share/two/two", join(home, ".local/bin/two"));
  const PATH = `${home}/.tool/bin:${home}/.local/bin:${home}:${process.env.PATH}`;
  const settings = { ISOLATION: "enforce" };
  await using server = await startServer(settings, { env: { HOME: home, PATH } });
  const script = `one; two; cd ${home}; cat .tool/credentials.toml .local/share/keys .ssh/id; true`;
  expect(await outputOf(server, script, { env: { PATH: `${home}/.ssh:${PATH}` } })).toBe("one two");
});
