// Host names and `*.suffix` patterns, as egress rules and secret_hosts use them.
const LABEL = "[a-z0-9_](?:[a-z0-9_-]{0,61}[a-z0-9])?";
const HOST_PATTERN = new RegExp(`^(?:\\*\\.)?${LABEL}(?:\\.${LABEL})*\\.?$`, "i");

/** Whether `pattern` is a hostname or `*.suffix`. */
export function isHostPattern(pattern: string): boolean {
  return HOST_PATTERN.test(pattern);
}

export function normalizeHost(host: string): string {
  return host.toLowerCase().replace(/\.$/, "");
}

/** `*.example.com` covers every name below example.com, but not example.com itself. */
export function hostMatches(host: string, patterns: readonly string[]): boolean {
  const name = normalizeHost(host);
  return patterns
    .map(normalizeHost)
    .some((pattern) => (pattern.startsWith("*.") ? name.endsWith(pattern.slice(1)) : name === pattern));
}
