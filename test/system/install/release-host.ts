import { join } from "node:path";
import { cleanEnv, exec } from "../../support/programs.ts";
import { lacks, projectRoot, scratch } from "../../support/scratch.ts";
import { pathWith } from "./machine.ts";

export const thisPlatform = [
  process.platform,
  process.arch === "x64" ? "amd64" : "arm64",
  ...(process.platform === "linux" && !process.report.getReport().header.glibcVersionRuntime ? ["musl"] : []),
].join("-");

/** Serves releases as GitHub lays them out. `find(version, name)` gives a body, a Response, or nothing. */
export function hostReleases(find, latest) {
  const requests = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    fetch(request) {
      const { pathname } = new URL(request.url);
      requests.push(pathname);
      const [, kind, version, name] = /^\/releases\/(latest|download)\/v?([^/]+)\/([^/]+)$/.exec(pathname) ?? [];
      if (kind === "latest") return Response.redirect(`${server.url}releases/download/v${latest}/${name}`);
      const body = kind && find(version, name);
      return body instanceof Response ? body : new Response(body ?? null, { status: body ? 200 : 404 });
    },
  });
  return { url: `${server.url}releases`, requests, [Symbol.dispose]: () => server.stop(true) };
}

const usualTools = Object.fromEntries(["curl", "sha256sum", "shasum"].map((name) => [name, Bun.which(name)]));
export const lacksCurl = lacks(usualTools.curl, "curl");

export function installerOptions(env, programs = {}) {
  return { cwd: scratch(), env: cleanEnv({ PATH: pathWith({ ...usualTools, ...programs }), ...env }) };
}

export const installScript = join(projectRoot, "install.sh");

/** Feeds the script to a shell, as `curl | sh` does. */
export async function install(env, { programs = {}, script = installScript, prefix = [] } = {}) {
  return exec([...prefix, "sh"], { ...installerOptions(env, programs), stdin: await Bun.file(script).text() });
}
