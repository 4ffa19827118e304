// Validates the URLs, host names and image references in a profile. They decide where secrets are
// sent and what is started, so the rules are strict. Each `...Problem` function returns what is
// wrong, or undefined.
import { isHostPattern, normalizeHost } from "../protocol/hosts.ts";

export const DAYTONA_HOST = "app.daytona.io";

/**
 * Whether `host` is an IP address. To a URL parser, any name whose last label is a decimal or
 * hexadecimal number is one.
 */
export function isAddress(host: string): boolean {
  return host.startsWith("[") || /(^|\.)(\d+|0x[0-9a-f]*)$/.test(normalizeHost(host));
}

export function hostnameProblem(host: string): string | undefined {
  if (isHostPattern(host) && !isAddress(host) && host.length <= 253) return undefined;
  return "must be a hostname or *.suffix: no address, CIDR range, scheme or port";
}

export function httpsUrlProblem(text: string): string | undefined {
  // The URL parser accepts white space, backslashes and missing slashes. With those, a person could
  // read a different host than the parser does.
  if (!/^https:\/\/[^/]/i.test(text) || /[\s\p{C}\\]/u.test(text) || !URL.canParse(text)) return "must be an https URL";
  if (/^https:\/\/[^/?#]*@/i.test(text)) return "must not hold a user name or password";
  if (/[?#]/.test(text)) return "must not have a query or a fragment";
  const { hostname } = new URL(text);
  if (isAddress(hostname)) return "must name its host, not give an IP address";
  return isHostPattern(hostname) && !hostname.includes("*") ? undefined : "must have a valid hostname";
}

export function daytonaUrlProblem(text: string): string | undefined {
  const foreign = !URL.canParse(text) || new URL(text).origin !== `https://${DAYTONA_HOST}`;
  return foreign ? `must have the origin https://${DAYTONA_HOST}` : httpsUrlProblem(text);
}

/** Anything else is the name of a registered snapshot, which may hold a colon. */
export function isImageReference(snapshot: string): boolean {
  return /[/@]/.test(snapshot);
}

const IMAGE = /^(?:[a-z0-9.-]+(?::\d+)?\/)?[a-z0-9][a-z0-9._/-]*(?::(\w[\w.-]{0,127}))?(@sha256:[0-9a-f]{64})?$/;

export function imageProblem(reference: string): string | undefined {
  const match = reference.length <= 512 ? IMAGE.exec(reference) : null;
  if (!match) return "must be an image reference, such as registry.example.com/tasuku-runtime:0.1.0";
  const [, tag = "latest", digest] = match;
  const isUnpinned = !digest && ["latest", "lts", "stable"].includes(tag);
  return isUnpinned ? "must be pinned by a digest, or by a tag other than latest, lts and stable" : undefined;
}

export function snapshotProblem(snapshot: string): string | undefined {
  if (isImageReference(snapshot)) return imageProblem(snapshot);
  return /^[A-Za-z0-9][\w.:-]{0,254}$/.test(snapshot) ? undefined : "must be an image reference or a snapshot's name";
}
