import { afterEach, beforeEach, describe, expect, jest, test } from "bun:test";
import { join } from "node:path";
import manifest from "../../package.json";
import { acquire, withSandbox } from "../../runtime/providers/index.ts";
import { cleanEnv, exec } from "../support/programs.ts";
import { addLfsFiles, addSubmodule, lacksLfs, repositoryFolder, startLfsHost } from "../support/repository-parts.ts";
import { eventually, projectRoot, scratch, writeFiles } from "../support/scratch.ts";
import { DAYTONA_KEY, daytonaProfile, startDaytona, throttled } from "./support/daytona.ts";
import { startPlatformProxy } from "./support/platform-proxy.ts";

let daytona;
beforeEach(() => {
  daytona = startDaytona();
});
afterEach(async () => {
  const left = daytona.living().length;
  await daytona.stop();
  expect(left).toBe(0);
});

const options = (more = {}) => ({
  run: {},
  secrets: { organization: { DAYTONA_API_KEY: DAYTONA_KEY } },
  fetch: daytona.front.fetch,
  retry: { firstDelayMs: 5 },
  ...more,
});
const failure = (config, more) => acquire(daytonaProfile(config), options(more)).catch((error) => error);
const isCreate = ({ method, url }) => method === "POST" && url.endsWith("/api/sandbox");
const registered = { id: "1", name: "ours", state: "active", cpu: 2, mem: 4, disk: 8 };

/** What Daytona was asked to make. The sandbox then fails to build, which spares the test a server. */
async function requested(config, more) {
  daytona.report = { state: "build_failed", errorReason: "No such image" };
  const message = "The Daytona sandbox did not start (build_failed): No such image";
  expect(await failure(config, more)).toMatchObject({ code: "sandbox_failed", message });
  return daytona.sandboxes.at(-1).body;
}

test("makes an ephemeral sandbox with a token of its own, and sends the key to Daytona's hosts only", async () => {
  const use = async ({ client }) => (await client.health()).isolation.mode;
  for (let attempt = 0; attempt < 2; attempt++)
    expect(await withSandbox(daytonaProfile(), options(), use)).toBe("provider");
  const [first, second] = daytona.sandboxes;
  expect(first.body).toMatchObject({
    buildInfo: { dockerfileContent: "FROM registry.example.com/tasuku-runtime:0.1.0\n" },
    ...{ cpu: 2, memory: 4, disk: 8, autoStopInterval: 15, autoDeleteInterval: 0, public: false },
  });
  expect(first.body).not.toHaveProperty("snapshot");
  expect(first.commands).toEqual(["tasuku-runtime serve"]);
  expect(first.body.env.TASUKU_RUNTIME_TOKEN).not.toBe(second.body.env.TASUKU_RUNTIME_TOKEN);
  expect(JSON.stringify(first.body)).not.toContain(DAYTONA_KEY);
  const withKey = daytona.front.requests.filter((request) => JSON.stringify(request).includes(DAYTONA_KEY));
  expect(new Set(withKey.map(({ headers }) => headers.host))).toEqual(
    new Set(["app.daytona.io", "proxy.app.daytona.io"]),
  );
});

test.each([
  ["this version", false, "tasuku-authorization"],
  ["the first release", true, "authorization"],
])("the token for an image of %s is no failed login at Daytona's proxy", async (_, hasReleasedImage, header) => {
  daytona.hasReleasedImage = hasReleasedImage;
  const run = await withSandbox(daytonaProfile(), options(), async ({ client }) =>
    client.waitForRun((await client.createRun({ command: ["echo", "hello"] })).id),
  );
  expect([run.stdout.tail, daytona.failedLogins]).toEqual(["hello\n", 0]);
  const { headers } = daytona.front.requests.findLast(({ url }) => url.includes("/v1/runs/"));
  expect(Object.keys(headers).filter((name) => name.endsWith("authorization"))).toEqual([header]);
});

test("keeps the sandbox active while it is held, well within auto_stop_minutes, and no longer", async () => {
  const set = jest.spyOn(globalThis, "setInterval");
  const clear = jest.spyOn(globalThis, "clearInterval");
  try {
    await withSandbox(daytonaProfile({ auto_stop_minutes: 1 }), options(), async () => {
      const [[tick, every]] = set.mock.calls;
      expect(every).toBeLessThan(30_000);
      tick();
      await eventually(() => daytona.sandboxes[0].activity === 1);
    });
    expect(clear).toHaveBeenCalledWith(set.mock.results[0].value);
  } finally {
    set.mockRestore();
    clear.mockRestore();
  }
});

describe("what is started", () => {
  test("a registered snapshot goes without resources", async () => {
    daytona.snapshots.push(registered);
    const body = await requested({ snapshot: "ours" });
    expect(body.snapshot).toBe("ours");
    expect(body).not.toContainAnyKeys(["cpu", "memory", "disk", "buildInfo"]);
  });

  test("a snapshot with other resources, an idle one and an unknown one are reported", async () => {
    daytona.snapshots.push(registered, { ...registered, name: "idle", state: "inactive" });
    expect(await failure({ snapshot: "ours", memory_gb: 8 })).toMatchObject({
      code: "snapshot_mismatch",
      message: "The snapshot ours fixes its resources: memory_gb is 4 in the snapshot and 8 in the profile.",
    });
    expect((await failure({ snapshot: "idle" })).message).toBe("The snapshot idle is not active.");
    expect((await failure({ snapshot: "none" })).message).toBe("Daytona has no snapshot named none.");
    expect(daytona.sandboxes).toEqual([]);
  });

  test("without a snapshot: the profile's image, then the controller's", async () => {
    const from = async (config) =>
      (await requested({ snapshot: undefined, ...config }, { image: "example.com/own:1" })).buildInfo.dockerfileContent;
    expect(await from({ image: "example.com/inner:1" })).toBe("FROM example.com/inner:1\n");
    expect(await from({})).toBe("FROM example.com/own:1\n");
    expect((await failure({ snapshot: undefined })).code).toBe("image_missing");
  });
});

describe("the network", () => {
  const repository = { url: "https://Git.example.com/a/b.git" };
  const agent = { name: "claude", prompt: "Hello", base_url: "https://model.example.com" };
  const allowlist = { tier: "allowlist", allow: ["*.example.org", "example.net"] };

  test.each([
    [{}, [], { networkBlockAll: true }],
    [{ egress: { tier: "allowlist" } }, [], { networkBlockAll: true }],
    [{ egress: { tier: "none" } }, ["example.net"], { domainAllowList: "example.net" }],
    [{ repository, agent }, [], { domainAllowList: "git.example.com,model.example.com" }],
    [
      { egress: allowlist },
      ["Example.NET", "example.edu"],
      { domainAllowList: "*.example.org,example.net,example.edu" },
    ],
    [{ egress: { tier: "open" }, repository }, ["example.net"], {}],
  ])("of %j with %j is %j", async (run, network_allow_list, expected) => {
    const { networkBlockAll, networkAllowList, domainAllowList } = await requested({ network_allow_list }, { run });
    expect({ networkBlockAll, networkAllowList, domainAllowList }).toEqual(expected);
  });

  test("an account that may not set a domain list gets a clear error, and no second try without one", async () => {
    daytona.tier = 2;
    expect(await failure({}, { run: { repository } })).toMatchObject({
      code: "egress_not_enforceable",
      hint: expect.stringContaining("tier 1 or 2"),
    });
    expect(daytona.front.requests.filter(isCreate)).toHaveLength(1);
    expect((await failure({ cpu: 64 })).message).toContain("Resources exceed the maximum");
  });

  test("rules that only a confining server enforces are refused before a sandbox is made", async () => {
    const run = {
      setup_egress: { tier: "open" },
      egress: { tier: "none", forwards: [{ env: "A", host: "db.test", port: 1 }] },
    };
    expect(await failure({}, { run })).toMatchObject({
      code: "egress_not_enforceable",
      errors: [{ path: "/setup_egress" }, { path: "/egress/forwards" }],
    });
    expect(daytona.front.requests).toEqual([]);
  });

  test("a sandbox that came without its limit is deleted unused", async () => {
    daytona.report = { networkBlockAll: false, domainAllowList: null };
    for (const run of [{}, { repository }]) expect((await failure({}, { run })).code).toBe("egress_not_enforceable");
    expect(daytona.sandboxes.map(({ commands }) => commands)).toEqual([[], []]);
  });

  test.skipIf(lacksLfs)("git, submodules, LFS and the run use Daytona's proxy and its authority", async () => {
    const make = repositoryFolder();
    const app = addLfsFiles(make("app"), { "a.bin": "large\n" });
    addSubmodule(app, "lib", make("lib", { "l.txt": "lib\n" }), "https://modules.example.test/lib");
    using gitHost = startLfsHost(app);
    const allow = ["git", "modules", "objects", "api"].map((name) => `${name}.example.test`);
    const loopback = new URL(gitHost.url).origin;
    using proxy = await startPlatformProxy(allow, loopback);
    daytona.proxyWiring = proxy.wiring;
    const script = `cat a.bin lib/l.txt; test -n "$HTTPS_PROXY"; git ls-remote https://api.example.test/lib HEAD | cut -f2
      git ls-remote https://unlisted.example.test/lib 2>/dev/null || echo refused`;
    const request = {
      command: ["sh", "-ec", script],
      repository: { url: "https://git.example.test/app", submodules: true, lfs: true },
      egress: { tier: "allowlist", allow },
    };
    const [local, run] = await withSandbox(daytonaProfile(), options({ run: request }), async ({ client }) => {
      const runWithObjectsAt = async (origin) => {
        gitHost.hrefOf = (href) => origin + new URL(href).pathname;
        return client.waitForRun((await client.createRun(request)).id);
      };
      return [await runWithObjectsAt(loopback), await runWithObjectsAt("https://objects.example.test")];
    });
    // NO_PROXY covers loopback, but an address that an LFS server names must not skip the proxy's rules.
    expect(local.error?.message).toContain("answered 403");
    expect(run.error ?? run.stdout.tail).toBe("large\nlib\nHEAD\nrefused\n");
    expect(new Set(proxy.requests.map(({ headers }) => headers.host))).toEqual(new Set(allow));
    expect(proxy.refused).toEqual([expect.stringContaining(`${loopback}/`), "unlisted.example.test:443"]);
  });

  test("a host that the list can't hold is refused", async () => {
    expect((await failure({}, { run: { repository: { url: "https://192.0.2.1/a" } } })).code).toBe(
      "egress_not_enforceable",
    );
    expect(daytona.front.requests).toEqual([]);
  });
});

describe("when things go wrong", () => {
  test.each([
    "https://elsewhere.example.test/toolbox",
    "http://proxy.app.daytona.io/toolbox",
    "https://app.daytona.io.example.test/toolbox",
    "https://notapp.daytona.io/toolbox",
  ])("the key does not go to a toolbox at %s", async (toolboxProxyUrl) => {
    daytona.report = { toolboxProxyUrl };
    const asked = [];
    const fetch = (url, init) => asked.push(new URL(url).origin) && daytona.front.fetch(url, init);
    expect((await failure({}, { fetch })).code).toBe("untrusted_host");
    expect(new Set(asked)).toEqual(new Set(["https://app.daytona.io"]));
  });

  test("a wrong key is one error, with no failed release beside it", async () => {
    const onReleaseError = jest.fn();
    const secrets = { organization: { DAYTONA_API_KEY: "dtn_wrong_key" } };
    expect(await failure({}, { secrets, onReleaseError })).toMatchObject({
      code: "unauthorized",
      message: "Daytona answered with HTTP 401: Invalid credentials: Bearer ***",
    });
    expect(onReleaseError).not.toHaveBeenCalled();
  });

  test.each(["CPU", "memory", "disk"])("a full %s quota is at_capacity, also with a domain list", async (resource) => {
    daytona.quota[resource] = 1;
    for (const network_allow_list of [[], ["example.com"]]) {
      expect(await failure({ network_allow_list })).toMatchObject({
        code: "at_capacity",
        message: expect.stringContaining(`Total ${resource} limit exceeded`),
      });
    }
  });

  test("the wait that a throttler names is kept, or passed on if it is long", async () => {
    const tries = [];
    daytona.front.intercept = (request, next) => {
      if (!isCreate(request)) return next();
      tries.push(performance.now());
      return tries.length === 1 ? throttled("sandbox-create", 1) : throttled("authenticated", 3600);
    };
    expect(await failure()).toMatchObject({ code: "at_capacity", retryAfterSeconds: 3600 });
    expect(tries).toHaveLength(2);
    expect(tries[1] - tries[0]).toBeGreaterThan(990);
  });

  test("a server that takes the token in neither header is reported before any run", async () => {
    daytona.shell = (command) => ["sh", "-c", `TASUKU_RUNTIME_TOKEN=another-invented-token-0123456789 exec ${command}`];
    expect((await failure()).code).toBe("unauthorized");
  });

  test("a preview address without TLS is not used", async () => {
    daytona.previewUrl = (id) => `http://8787-${id}.preview.example.test`;
    expect((await failure()).code).toBe("untrusted_host");
  });

  test("a lost reply to create makes no second sandbox", async () => {
    daytona.front.intercept = async (request, next) => {
      const response = await next();
      return isCreate(request) && response.ok ? new Response(null, { status: 504 }) : response;
    };
    await withSandbox(daytonaProfile(), options(), async () => {});
    expect(daytona.sandboxes).toHaveLength(1);
  });

  test("a lost reply to create leaves no sandbox, though the retry is denied", async () => {
    daytona.front.intercept = async (request, next) => {
      if (!isCreate(request)) return next();
      if (daytona.sandboxes.length > 0) return Response.json({ message: "Total CPU limit exceeded" }, { status: 403 });
      await next();
      return new Response(null, { status: 504 });
    };
    expect((await failure()).message).toContain("Total CPU limit exceeded");
    expect(daytona.sandboxes.map(({ state }) => state)).toEqual([expect.stringMatching(/^destroy/)]);
  });

  test("an abort during create still deletes the sandbox", async () => {
    const caller = new AbortController();
    daytona.front.intercept = async (request, next) => {
      if (isCreate(request)) await Bun.sleep(200, caller.abort(new Error("Ctrl-C")));
      return next();
    };
    expect((await failure({}, { signal: caller.signal })).message).toBe("Ctrl-C");
    expect(daytona.sandboxes).toHaveLength(1);
  });

  test("a sandbox that is busy changing state is deleted once it can be", async () => {
    let refusals = 2;
    daytona.front.intercept = (request, next) =>
      request.method === "DELETE" && refusals-- > 0 ? new Response(null, { status: 409 }) : next();
    await requested();
    expect(refusals).toBe(-1);
  });

  test("a server that exits is reported with its words, less the token", async () => {
    daytona.shell = () => ["sh", "-c", 'echo "no runtime for $TASUKU_RUNTIME_TOKEN" >&2; exit 127'];
    expect((await failure()).message).toBe(
      "tasuku-runtime serve exited with status 127 in the sandbox: no runtime for ***",
    );
    const { headers } = daytona.front.requests.find(({ url }) => url.endsWith("/logs"));
    expect(headers["x-daytona-sdk-version"]).toBe(manifest.dependencies["@daytona/toolbox-api-client"]);
  });
});

test("Daytona's client is loaded only when it is used", async () => {
  const script = `const loaded = () => Object.keys(require.cache).some((path) => path.includes("@daytona"));
    await import("./runtime/providers/index.ts");
    console.log(loaded());
    await import("./runtime/providers/daytona/sandbox.ts");
    console.log(loaded());`;
  expect((await exec([process.execPath, "-e", script], { cwd: projectRoot })).stdout).toBe("false\ntrue\n");
});

test("the script registers the example profile's snapshot, wakes it, and never replaces it", async () => {
  const preload = `const real = fetch;
    globalThis.fetch = (address, init) => {
      const { host, pathname } = new URL(address);
      const tls = { ca: ${JSON.stringify(daytona.front.ca)}, serverName: host };
      return real("https://127.0.0.1:${daytona.front.port}" + pathname, { ...init, headers: { ...init.headers, host }, tls });
    };`;
  const toLoopback = join(writeFiles(scratch(), { "loopback.js": preload }), "loopback.js");
  const register = (image, env = { DAYTONA_API_KEY: DAYTONA_KEY }) =>
    exec([process.execPath, "--preload", toLoopback, "./register-snapshot.ts", "profile.yml", image], {
      cwd: join(projectRoot, "deploy", "daytona"),
      env: cleanEnv(env),
    });
  const done = { code: 0, stdout: "tasuku-runtime-0.1.0 is active.\n" };
  expect(await register("example.com/tasuku:1")).toMatchObject(done);
  daytona.snapshots[0].state = "inactive";
  expect(await register("example.com/tasuku:1")).toMatchObject(done);
  expect(daytona.snapshots).toMatchObject([
    { imageName: "example.com/tasuku:1", cpu: 2, mem: 4, disk: 10, state: "active" },
  ]);
  expect(await register("example.com/tasuku:2")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("another image"),
  });
  expect(await register("example.com/tasuku:1", {})).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("DAYTONA_API_KEY"),
  });
});
