import { basename, dirname } from "node:path";

/**
 * Serves a repository over HTTP on loopback, with git's own `http-backend`. With `tokens`, a request needs one of them.
 * `requests` lists what was asked, and how many bytes each answer had. `answer` may reply in place of git.
 */
export function startGitHost(repository, { tokens = undefined, tls = undefined, answer = undefined } = {}) {
  const requests = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    tls,
    async fetch(request) {
      const { pathname, search } = new URL(request.url);
      const token = atob(request.headers.get("authorization")?.slice("Basic ".length) ?? "").split(":")[1];
      const seen = { path: pathname, token, bytes: 0 };
      requests.push(seen);
      if (tokens && !tokens.includes(token)) return new Response(`no access for ${token}`, { status: 403 });
      const answered = await answer?.(request);
      if (answered) return answered;
      const backend = Bun.spawn(["git", "-c", "safe.directory=*", "http-backend"], {
        stdio: [new Blob([await request.bytes()]), "pipe", "ignore"],
        env: {
          PATH: process.env.PATH,
          GIT_PROJECT_ROOT: dirname(repository),
          GIT_HTTP_EXPORT_ALL: "1",
          GIT_PROTOCOL: request.headers.get("git-protocol") ?? "",
          REQUEST_METHOD: request.method,
          PATH_INFO: pathname,
          QUERY_STRING: search.slice(1),
          CONTENT_TYPE: request.headers.get("content-type") ?? "",
          HTTP_CONTENT_ENCODING: request.headers.get("content-encoding") ?? "",
        },
      });
      const reply = Buffer.from(await backend.stdout.bytes());
      const split = reply.indexOf("\r\n\r\n");
      const headers = new Headers(
        reply
          .toString("latin1", 0, split)
          .split("\r\n")
          .map((line) => line.split(/: (.*)/, 2)),
      );
      seen.bytes = reply.length - split;
      return new Response(reply.subarray(split + 4), {
        headers,
        status: Number.parseInt(headers.get("status") ?? "200", 10),
      });
    },
  });
  return { url: `${server.url.origin}/${basename(repository)}`, requests, [Symbol.dispose]: () => server.stop(true) };
}
