import type { RunRequest } from "./request.ts";

/**
 * A hash that is the same for a request and its retry. It ignores field order, secret values and
 * the repository token.
 */
export async function requestDigest({ secrets, repository, ...rest }: RunRequest): Promise<string> {
  const compared = {
    ...rest,
    secrets: secrets && Object.keys(secrets).sort(),
    repository: repository && { ...repository, token: undefined },
  };
  const text = JSON.stringify(compared, (_, value: unknown) => {
    if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).sort(([left], [right]) => (left < right ? -1 : 1)));
  });
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text)));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
