import { expect, test } from "bun:test";
import { makeRepository } from "../../support/programs.ts";
import { startServer } from "../../support/server.ts";
import { makeApp, read } from "../../support/statebox.ts";

test("a remote run takes a cache, files, submodules and checks, and a hit still links the database", async () => {
  await using server = await startServer();
  const lib = makeRepository({ "l.txt": "lib\n" });
  const app = makeApp({ ignored: { ".env": "A=1\n" } });
  app.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", lib, "lib");
  app.git("commit", "--quiet", "--message=Submodule");
  app.env.TASUKU_RUNTIME_TOKEN = server.token;
  const flags = [
    ...["--url", server.url, "--submodules", "--file", "given=.env", "--setup", "mkdir deps"],
    ...[
      "--cache-scope",
      "app",
      "--cache-key",
      "app.txt",
      "--cache-path",
      "deps",
      "--check",
      "edited=grep edit lib/l.txt",
    ],
  ];
  const run = async (script) => {
    const result = await app.run("--json", "agent", "run", ...flags, "--", "sh", "-ec", script);
    return { ...result, sandbox: JSON.parse(result.stdout) };
  };

  const miss = await run("cat given lib/l.txt");
  expect(miss).toMatchObject({
    code: 1,
    sandbox: { run: { cache: "miss", stdout: { tail: "A=1\nlib\n" }, checks: [{ passed: false }] } },
  });
  const hit = await run("test -L dev.db; test -d deps; echo edit >> lib/l.txt");
  expect(hit).toMatchObject({ code: 0, sandbox: { run: { cache: "hit", checks: [{ passed: true }] } } });
  const [, patch] = /It is in (\S+submodules\.diff)/.exec(hit.stderr + hit.stdout);
  expect(read(patch)).toContain("+edit");
});
