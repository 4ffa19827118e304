// Keys, phases and forwards on a real server, mostly asked for with the real commands' flags.
import { afterAll, describe, expect, test } from "bun:test";
import { chmodSync } from "node:fs";
import { dirname } from "node:path";
import { cannotConfine, PYTHON, serverAs, users } from "../../process/confinement/support.ts";
import { cleanEnv, exec, makeRepository, tasukuRuntime } from "../../support/programs.ts";
import { lacks } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";
import { makeApp } from "../../support/statebox.ts";
import { startTlsFront } from "../../support/tls.ts";

const TOKEN = "invented-token-123";
const node = Bun.which("node");
const registry = startTlsFront(({ headers }) =>
  Response.json({ username: headers.get("authorization") === `Bearer ${TOKEN}` ? "known" : "stranger" }),
);
const service = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("reached") });
chmodSync(dirname(registry.caFile), 0o755);
afterAll(() => Promise.all([registry.stop(), service.stop(true)]));

const SETTINGS = { EGRESS_PRIVATE: "127.0.0.1/32", EXTRA_CA_FILE: registry.caFile };
const OUTBOUND = { credential_mode: "OUTBOUND", secrets: { TOKEN }, secret_hosts: { TOKEN: ["localhost"] } };
const ask = (token) => `curl -s -w ' %{http_connect}\\n' -H "Authorization: Bearer ${token}" ${registry.url}`;

function command(server, args, url = server.url) {
  const env = cleanEnv({ TASUKU_RUNTIME_TOKEN: server.token, TOKEN });
  return exec([tasukuRuntime, "run", "--url", url, "--json", ...args], { env });
}

for (const user of users) {
  describe.skipIf(user.skip)(`as ${user.name}`, () => {
    test("setup's token and hosts are gone in the command, and the command's in the checks", async () => {
      await using server = await serverAs(user, SETTINGS);
      const run = async (...args) =>
        JSON.parse(
          (await command(server, ["--credential-mode", "OUTBOUND", "--secret-host", "TOKEN=localhost", ...args]))
            .stdout,
        );
      const setup = ["--setup", `echo "$TOKEN" > ~/left; ${ask("$TOKEN")}`];
      const script = ["sh", "-c", `echo "[\${TOKEN:+given}]"; ${ask("$(cat ~/left)")}`];
      const known = '{"username":"known"} 200\n';
      const stranger = '{"username":"stranger"} 200\n';

      const shared = await run(
        ...setup,
        "--setup-secret",
        "TOKEN",
        "--allow",
        "localhost",
        "--check",
        `c=${script[2]}`,
        "--",
        ...script,
      );
      expect(shared).toMatchObject({
        stdout: { tail: `${known}[given]\n${known}` },
        checks: [{ tail: `[]\n${stranger}` }],
        warnings: [],
      });
      const own = [...setup, "--setup-only-secret", "TOKEN"];
      expect((await run(...own, "--allow", "localhost", "--", ...script)).stdout.tail).toBe(`${known}[]\n${stranger}`);

      // The proxy's address is the same in each phase, and setup could have left it behind too.
      const again = `curl -s --noproxy '' -x "$(cat ~/proxy)" ${service.url}`;
      const apart = await run(
        ...own,
        "--setup",
        `echo "$HTTP_PROXY" > ~/proxy; ${again}`,
        "--setup-allow",
        "localhost,127.0.0.1",
        "--",
        "sh",
        "-c",
        `env | grep -ci _proxy; ${again}`,
      );
      expect(apart.stdout.tail).toStartWith(
        `${known}reached0\nEgress to 127.0.0.1:${service.port} is refused at the tier "none"`,
      );
    });

    test("a forward leads to its service alone, in its own phase, and under the address rules", async () => {
      await using open = await serverAs(user, SETTINGS);
      await using closed = await serverAs(user);
      const get = (port) => `curl -s http://127.0.0.1:${port}/ || echo " failed"`;
      const to = `DB_PORT=127.0.0.1:${service.port}`;
      const run = async (server, ...args) => JSON.parse((await command(server, args)).stdout);
      const line = { host: "127.0.0.1", port: service.port, count: 1 };
      const both = ["--forward", to, "--", "sh", "-c", `${get("$DB_PORT")}; ${get(service.port)}`];
      expect(await run(open, ...both)).toMatchObject({
        stdout: { tail: "reached failed\n" },
        egress: [{ ...line, allowed: true }],
      });
      expect(await run(closed, ...both)).toMatchObject({
        stdout: { tail: " failed\n failed\n" },
        egress: [{ ...line, allowed: false }],
      });
      const setup = ["--setup-forward", to, "--setup", `echo $DB_PORT > ~/port; ${get("$DB_PORT")}`];
      const later = await run(open, ...setup, "--", "sh", "-c", `echo "[$DB_PORT]"; ${get("$(cat ~/port)")}`);
      expect(later.stdout.tail).toBe("reached[]\n failed\n");
    });
  });
}

describe.skipIf(cannotConfine || lacks(node, "Node"))("on a confining server", () => {
  const start = () =>
    startServer({ ISOLATION: "enforce", ...SETTINGS }, { env: { PATH: `${dirname(node)}:${cleanEnv().PATH}` } });
  const egress = { tier: "allowlist", allow: ["localhost"] };

  test("npm, Node, Bun, Python and git trust the run's authority, and Node warns only of the project's own", async () => {
    await using server = await start();
    const fetching = `fetch("${registry.url}", { headers: { authorization: "Bearer " + process.env.TOKEN } }).then((reply) => reply.json()).then((body) => console.log(body.username))`;
    const python = `import json, os, ssl, urllib.request as u
strict = ssl.create_default_context(); strict.verify_flags |= ssl.VERIFY_X509_STRICT
print(json.load(u.urlopen(u.Request("${registry.url}", headers={"Authorization": "Bearer " + os.environ["TOKEN"]}), context=strict))["username"])`;
    const script = `echo "//localhost:${registry.port}/:_authToken=$TOKEN" > ~/.npmrc
      npm whoami --no-update-notifier --registry ${registry.url}; node -e '${fetching}'; bun -e '${fetching}'; ${PYTHON} -c '${python}'
      git -c http.extraHeader="Authorization: Bearer $TOKEN" ls-remote ${registry.url}/app.git >/dev/null 2>&1
      node -e 'process.emitWarning(process.title)'`;
    const run = await server.run(script, { ...OUTBOUND, egress, env: { NODE_OPTIONS: "--title=mine" } });
    expect(run.stdout.tail).toBe("known\n".repeat(4));
    expect(run.stderr.tail).toMatch(/^\(node:\d+\) Warning: mine\n[^\n]*\n$/);
    expect(registry.requests.find(({ url }) => url.includes("app.git")).headers.authorization).toBe(`Bearer ${TOKEN}`);
  });

  test("a cache that holds a placeholder is not saved", async () => {
    await using server = await start();
    const repository = await server.bundle(makeRepository());
    const cache = { scope: "app", key_files: ["README.md"], paths: ["deps"] };
    const install = (script) =>
      server.run("true", {
        ...OUTBOUND,
        repository,
        cache,
        setup_only_secrets: ["TOKEN"],
        setup: [["sh", "-c", script]],
      });
    expect((await install("echo $TOKEN > deps")).warnings).toMatchObject([{ code: "cache_not_saved" }]);
    expect((await install("echo clean > deps")).warnings).toEqual([]);
    expect((await install("echo clean > deps")).cache).toBe("hit");
  });

  test("statebox takes the same flags", async () => {
    await using server = await start();
    const app = makeApp();
    Object.assign(app.env, { TASUKU_RUNTIME_TOKEN: server.token, TOKEN });
    const flags = [
      "--url",
      server.url,
      "--credential-mode",
      "OUTBOUND",
      "--setup-only-secret",
      "TOKEN",
      "--secret-host",
      "TOKEN=localhost",
      "--setup-allow",
      "localhost",
      "--setup",
      ask("$TOKEN"),
      "--forward",
      `TO=localhost:${service.port}`,
    ];
    const result = await app.run("agent", "run", ...flags, "--", "sh", "-c", "curl -s http://127.0.0.1:$TO/$TOKEN");
    expect(result).toMatchObject({ code: 0, stdout: '{"username":"known"} 200\nreached' });
  });

  test("what can't work is refused by its field", async () => {
    await using server = await start();
    const forward = (fields) => ({
      egress: { tier: "none", forwards: [{ env: "A", host: "db.test", port: 1, ...fields }] },
    });
    for (const [fields, path] of [
      [{ ...OUTBOUND, secrets: { TOKEN: "two\nlines" } }, "/secrets/TOKEN"],
      [
        { ...OUTBOUND, command: undefined, agent: { name: "claude", prompt: "Go", base_url: "http://localhost" } },
        "/agent/base_url",
      ],
      [{ setup_only_secrets: ["A"] }, "/setup_only_secrets/0"],
      [{ secrets: { A: "a" }, setup_secrets: ["A"], setup_only_secrets: ["A"] }, "/setup_only_secrets/0"],
      [{ setup_egress: { tier: "none", allow: ["a.test"] } }, "/setup_egress/allow"],
      [forward({ host: "*.test" }), "/egress/forwards/0/host"],
      [forward({ host: "db.test:5432" }), "/egress/forwards/0/host"],
      [forward({ port: 0 }), "/egress/forwards/0/port"],
      [forward({ env: "PORT" }), "/egress/forwards/0/env"],
      [{ ...forward(), env: { A: "1" } }, "/egress/forwards/0/env"],
    ]) {
      await expect(server.run("true", fields)).rejects.toMatchObject({ status: 422, errors: [{ path }] });
    }
    const url = await command(server, ["--forward", "A=postgres://me:hunter2@db.test:5432", "true"]);
    expect([url.code, /NAME=HOST:PORT/.test(url.stdout), /hunter2/.test(url.stdout + url.stderr)]).toEqual([
      2,
      true,
      false,
    ]);
    expect((await command(server, ["--secret", "TOKEN", "--setup-only-secret", "TOKEN", "true"])).code).toBe(2);
  });
});

test.each(["off", "provider"])("with isolation %s, what is not enforced is refused or said", async (ISOLATION) => {
  await using server = await startServer({ ISOLATION });
  const run = await server.run(`test "$TOKEN" = ${TOKEN}`, OUTBOUND);
  expect(run).toMatchObject({ exit_code: 0, warnings: ISOLATION === "off" ? [{ code: "outbound_not_applied" }] : [] });
  const inline = await server.run("true", { ...OUTBOUND, credential_mode: undefined });
  expect(inline.warnings).toMatchObject([{ code: "secret_hosts_not_applied" }]);
  const setupOnly = { secrets: { TOKEN }, setup_only_secrets: ["TOKEN"], setup: [["printenv", "TOKEN"]] };
  expect(await server.run("printenv TOKEN", setupOnly)).toMatchObject({
    stdout: { tail: "***\n" },
    warnings: [{ code: "setup_secrets_not_isolated" }],
  });
  const forwards = [{ env: "A", host: "db.test", port: 1 }];
  await expect(
    server.run("true", { setup_egress: { tier: "open" }, egress: { tier: "open", forwards } }),
  ).rejects.toMatchObject({
    status: 422,
    code: "egress_not_enforceable",
    errors: [{ path: "/setup_egress" }, { path: "/egress/forwards" }],
  });
});

test("the command sends no secret to a server that would ignore OUTBOUND", async () => {
  await using server = await startServer();
  const { credential_modes: _, ...olderHealth } = await server.client.health();
  const methods = [];
  using older = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: ({ method }) => methods.push(method) && Response.json(olderHealth),
  });
  const result = await command(
    server,
    ["--credential-mode", "OUTBOUND", "--secret", "TOKEN", "true"],
    older.url.origin,
  );
  expect(result.stdout).toContain("server_too_old");
  expect(methods).not.toContain("POST");
});
