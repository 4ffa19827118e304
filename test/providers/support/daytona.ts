// A stand-in for the hosted Daytona service, behind real TLS on loopback. It enforces the documented rules of the API,
// the toolbox and the preview proxy, and runs commands for real. It records network rules, and does not apply them.
import { forward, startTlsFront } from "../../support/tls.ts";
import { startMachine } from "./machine.ts";

export const DAYTONA_KEY = "dtn_invented_key_for_tests";
const HOSTS = ["app.daytona.io", "proxy.app.daytona.io", "*.preview.example.test", "elsewhere.example.test"];
const DOMAIN = /^(\*\.)?([a-z0-9-]+\.)+[a-z]{2,}$/i;
const NEXT_STATE = { pending_build: "building_snapshot", building_snapshot: "starting", creating: "starting" };
/** Daytona's real limit is not published. */
const MAX_FAILED_LOGINS = 5;
const UPGRADE = "To increase concurrency limits, upgrade your organization's Tier in the dashboard.";

/** Daytona names the wait after the throttler that refused, and sends no plain Retry-After. */
export function throttled(throttler, seconds) {
  const headers = { [`Retry-After-${throttler}`]: String(seconds) };
  return Response.json({ statusCode: 429, message: "ThrottlerException: Too Many Requests" }, { status: 429, headers });
}

const refuse = (statusCode, message) => Response.json({ statusCode, message }, { status: statusCode });

export function daytonaProfile(config = {}) {
  const resources = { cpu: 2, memory_gb: 4, disk_gb: 8, auto_stop_minutes: 15 };
  const snapshot = "registry.example.com/tasuku-runtime:0.1.0";
  return { provider: "DAYTONA", config: { api_url: "https://app.daytona.io/api", snapshot, ...resources, ...config } };
}

export function startDaytona() {
  const daytona = {
    /** Every sandbox that was made, with the `body` that asked for it. */
    sandboxes: [],
    snapshots: [],
    tier: 3,
    /** What the organization's living sandboxes may have together. */
    quota: { CPU: 100, memory: 200, disk: 300 },
    failedLogins: 0,
    /** Whether the image holds the first release's server, which reads no header for its token but Authorization. */
    hasReleasedImage: false,
    /** Variables that Daytona's runner adds to a sandbox with a domain list. */
    proxyWiring: {},
    /** Fields that replace those of a sandbox in replies. */
    report: {},
    previewUrl: (id) => `https://8787-${id}.preview.example.test`,
    shell: (command) => ["sh", "-c", `exec ${command}`],
    living: () => daytona.sandboxes.filter(({ state }) => state !== "destroyed"),
    async stop() {
      await Promise.all(daytona.sandboxes.map(({ machine }) => machine?.destroy()));
      await front.stop();
    },
  };
  const find = (handle) => daytona.living().find(({ id, body }) => id === handle || body.name === handle);
  const describe = ({ id, state, body: { networkBlockAll = false, domainAllowList } }) =>
    Response.json({
      ...{ id, state, networkBlockAll, domainAllowList },
      toolboxProxyUrl: "https://proxy.app.daytona.io/toolbox",
      ...daytona.report,
    });

  function create(body) {
    const domains = body.domainAllowList?.split(",") ?? [];
    const rules = ["networkBlockAll", "networkAllowList", "domainAllowList"].filter((field) => body[field]);
    if (find(body.name)) return refuse(409, "A sandbox with this name already exists");
    if (rules.length > 1) return refuse(400, "Only one network rule may be set");
    if (domains.length > 10 || !domains.every((host) => DOMAIN.test(host)))
      return refuse(400, "Invalid domainAllowList");
    if (domains.length > 0 && daytona.tier < 3)
      return refuse(400, "Network access is restricted for this organization");
    if (body.snapshot) {
      if (body.cpu || body.memory || body.disk) return refuse(400, "Resources can't be given with a snapshot");
      if (!daytona.snapshots.some(({ name }) => name === body.snapshot)) return refuse(400, "Snapshot not found");
    } else if (!/^FROM \S+\n$/.test(body.buildInfo?.dockerfileContent)) return refuse(400, "No image");
    if (body.cpu > 4 || body.memory > 8 || body.disk > 10)
      return refuse(400, "Resources exceed the maximum per sandbox");
    for (const [resource, max] of Object.entries(daytona.quota)) {
      const sizes = [{ body }, ...daytona.living()].map((sandbox) => sandbox.body[resource.toLowerCase()] ?? 0);
      if (sizes.reduce((sum, size) => sum + size) <= max) continue;
      return refuse(400, `Total ${resource} limit exceeded. Maximum allowed: ${max}.\n${UPGRADE}`);
    }
    const state = body.snapshot ? "creating" : "pending_build";
    const sandbox = { id: crypto.randomUUID(), state, body, token: crypto.randomUUID(), commands: [], activity: 0 };
    daytona.sandboxes.push(sandbox);
    return describe(sandbox);
  }

  async function sandboxRoute(request, sandbox, rest) {
    const route = `${request.method} ${rest}`;
    if (route === "GET ") {
      sandbox.state = NEXT_STATE[sandbox.state] ?? "started";
      return describe(sandbox);
    }
    if (route === "DELETE ") {
      sandbox.state = "destroyed";
      await sandbox.machine?.destroy();
      return describe({ ...sandbox, state: "destroying" });
    }
    if (route === "POST last-activity") {
      sandbox.activity++;
      return new Response(null, { status: 201 });
    }
    if (route !== "GET ports/8787/preview-url") return refuse(404, "No such route");
    return Response.json({ sandboxId: sandbox.id, url: daytona.previewUrl(sandbox.id), token: sandbox.token });
  }

  async function snapshotRoute(request, handle, action) {
    if (!handle) {
      const { memory, ...body } = await request.json();
      if (/:(latest|lts|stable)$|^[^:]*$/.test(body.imageName)) return refuse(400, "The image needs a tag or digest");
      daytona.snapshots.push({ id: crypto.randomUUID(), ...body, mem: memory, state: "pending" });
      return Response.json(daytona.snapshots.at(-1));
    }
    const snapshot = daytona.snapshots.find(({ id, name }) => id === handle || name === handle);
    if (!snapshot) return refuse(404, "Snapshot not found");
    const next = { pending: "pulling", pulling: "active" };
    snapshot.state = action === "activate" ? "pending" : (next[snapshot.state] ?? snapshot.state);
    return Response.json(snapshot);
  }

  async function toolboxRoute(request, sandbox, [, , session, action, , logs]) {
    if (sandbox.state !== "started") return refuse(400, "The sandbox is not running");
    if (!session) {
      if (sandbox.session) return refuse(409, "The session exists");
      sandbox.session = (await request.json()).sessionId;
      return new Response(null, { status: 201 });
    }
    if (session !== sandbox.session) return refuse(404, "No such session");
    if (action === "exec") {
      const { command, runAsync } = await request.json();
      if (!runAsync) return refuse(408, "The command did not end");
      sandbox.commands.push(command);
      const { env, domainAllowList } = sandbox.body;
      sandbox.machine ??= startMachine(daytona.shell(command), { ...env, ...(domainAllowList && daytona.proxyWiring) });
      return Response.json({ cmdId: `command-${sandbox.commands.length}` }, { status: 202 });
    }
    if (!logs) return Response.json({ id: "command-1", exitCode: sandbox.machine.child.exitCode ?? undefined });
    const [stdout, stderr] = await sandbox.machine.logs;
    const version = request.headers.get("x-daytona-sdk-version") ?? "0.0.0";
    if (!Bun.semver.satisfies(version, ">=0.167.0")) return new Response(stdout + stderr);
    return Response.json({ output: stdout + stderr, stdout, stderr });
  }

  function preview(request, sandbox) {
    if (!sandbox) return refuse(404, "No such sandbox");
    // The proxy first tries a bearer token as a login to Daytona, if the scheme is spelled just so.
    const authorization = request.headers.get("authorization");
    if (authorization?.startsWith("Bearer ") && authorization !== `Bearer ${DAYTONA_KEY}`) daytona.failedLogins++;
    if (request.headers.get("x-daytona-preview-token") !== sandbox.token) {
      return Response.redirect("https://elsewhere.example.test/login", 307);
    }
    if (request.headers.get("x-daytona-skip-preview-warning") !== "true") return new Response("<h1>Warning</h1>");
    if (daytona.hasReleasedImage) request.headers.delete("tasuku-authorization");
    return forward(request, sandbox.machine.url);
  }

  const front = startTlsFront(
    async (request) => {
      const { hostname, pathname } = new URL(request.url);
      if (hostname.startsWith("8787-")) return preview(request, find(hostname.split(".")[0].slice(5)));
      if (daytona.failedLogins > MAX_FAILED_LOGINS) return throttled("failed-auth", 900);
      const authorization = request.headers.get("authorization");
      if (authorization !== `Bearer ${DAYTONA_KEY}`) return refuse(401, `Invalid credentials: ${authorization}`);
      const [, root, ...path] = pathname.split("/").map(decodeURIComponent);
      if (root === "api" && path[0] === "snapshots") return snapshotRoute(request, path[1], path[2]);
      if (pathname === "/api/sandbox") return create(await request.json());
      const sandbox = find(root === "toolbox" ? path[0] : path[1]);
      if (!sandbox) return refuse(404, "No such sandbox");
      if (root === "toolbox") return toolboxRoute(request, sandbox, path.slice(1));
      return sandboxRoute(request, sandbox, path.slice(2).join("/"));
    },
    { hosts: HOSTS },
  );
  return Object.assign(daytona, { front });
}
