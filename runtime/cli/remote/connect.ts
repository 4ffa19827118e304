import { type Client, createClient } from "../../protocol/client.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { DEFAULT_PORT } from "../../protocol/version.ts";
import { readToken } from "../../server/settings.ts";

/** A client for `--url`, with the token from the environment. The token never crosses a network in the clear. */
export function connect(url: string | undefined, { needsToken }: { needsToken: boolean }): Client {
  const address = url ?? (process.env.TASUKU_RUNTIME_URL || localAddress());
  const token = readToken(process.env);
  const parsed = URL.parse(address);
  const isExposed = parsed?.protocol === "http:" && !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(parsed.hostname);
  if (needsToken && isExposed) {
    throw new TasukuError(
      "insecure_url",
      `The token is not sent over plain HTTP to ${parsed.host}, which is not loopback.`,
      {
        hint: "Put TLS in front of the server and use https://, or reach it through an SSH tunnel.",
        kind: "usage",
      },
    );
  }
  if (needsToken && token === undefined) {
    throw new TasukuError("missing_token", "There is no token for the server.", {
      hint: "Set TASUKU_RUNTIME_TOKEN or TASUKU_RUNTIME_TOKEN_FILE.",
      kind: "usage",
    });
  }
  if (parsed?.protocol === "http:" && !isExposed) bypassProxy(parsed.hostname);
  return createClient({ url: address, token: isExposed ? undefined : token });
}

/** Where a server with this same environment listens. */
function localAddress(): string {
  const { TASUKU_RUNTIME_HOST: host, TASUKU_RUNTIME_PORT: port } = process.env;
  const isEverywhere = !host || host === "0.0.0.0" || host === "::";
  return `http://${isEverywhere ? "127.0.0.1" : host.includes(":") ? `[${host}]` : host}:${port || DEFAULT_PORT}`;
}

/** Bun sends even a loopback request to `HTTP_PROXY`, which would carry the token off the machine. */
function bypassProxy(hostname: string): void {
  for (const name of ["NO_PROXY", "no_proxy"]) {
    process.env[name] = [process.env[name], hostname].filter(Boolean).join(",");
  }
}
