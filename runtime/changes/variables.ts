import { dirname } from "node:path";
import type { UrlFormat } from "../protocol/request.ts";
import { MASK } from "../secrets/mask.ts";

/** A database's location as the application expects it. `query` is kept as it is, with its question mark. */
export function databaseLocation(path: string, format: UrlFormat, query = ""): string {
  // Not percent-encoded: Prisma, like most drivers, only strips the prefix.
  return (format === "file-url" ? `file:${path}` : format === "directory" ? dirname(path) : path) + query;
}

/** A loopback port that is free now and is not one of `taken`, the ports promised to other sandboxes. */
export function freePort(taken: ReadonlySet<number> = new Set()): number {
  for (;;) {
    const listener = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data(): void {} } });
    const { port } = listener;
    listener.stop(true);
    if (!taken.has(port)) return port;
  }
}

const SECRET_NAME =
  /TOKEN|SECRET|PASS|KEY|CREDENTIAL|AUTH|PRIVATE|COOKIE|SESSION|SIGNATURE|SALT|WEBHOOK|DSN|(^|_)(PAT|JWT|PW)(_|$)|_PWD$/i;

/** Hides the value of each variable in `secretNames` or whose name suggests a secret, and passwords in URLs. */
export function redactEnvironment(env: Record<string, string>, secretNames: string[] = []): Record<string, string> {
  const redact = (name: string, value: string): string =>
    secretNames.includes(name) || SECRET_NAME.test(name) ? MASK : redactUrls(value);
  return Object.fromEntries(Object.entries(env).map(([name, value]) => [name, redact(name, value)]));
}

/** A password may hold any sign, so all from the user's colon to the word's last @ counts as one. */
function redactPassword(word: string): string {
  const end = word.lastIndexOf("@");
  const user = /:\/\/[^:/]*:/.exec(word.slice(0, Math.max(0, end)));
  return user ? word.slice(0, user.index + user[0].length) + MASK + word.slice(end) : word;
}

export function redactUrls(text: string): string {
  return text
    .replace(/\S+/g, redactPassword)
    .replace(/([?&;][\w.-]{0,64}(?:token|secret|password|pwd|key)=)[^\s&;]+/gi, `$1${MASK}`);
}
