// What changes in a request that carries a real secret, and in its reply. A service may quote the
// credential that it was sent, so the reply must be one that can be read and masked.
import { maskText } from "../../secrets/mask.ts";

type Header = [name: string, value: string];

/** Dropped before a request is judged, so that the URL that is checked is also where it goes. */
export const HOST_HEADERS = ["host", "x-forwarded-host"];

/** A WebSocket's frames can't be masked. On a 426, Codex falls back to HTTP at once. */
export const NO_WEBSOCKET = { status: 426, message: "Credentials are not added to a WebSocket." } as const;

export const UNREADABLE_REPLY = {
  status: 502,
  message: "The reply is in an encoding that can't be checked for credentials.",
} as const;

/** Generic because the Worker's RPC types turn a pair into a plain array. */
export function askForPlainReply<Pair extends string[]>(headers: Pair[]): (Pair | Header)[] {
  return [...headers.filter(([name = ""]) => !/^(accept-encoding|te)$/i.test(name)), ["accept-encoding", "identity"]];
}

/** A host may compress its reply although it was asked not to. */
export function readableEncoding(contentEncoding: string | null | undefined): "identity" | "gzip" | "br" | undefined {
  return (["identity", "gzip", "br"] as const).find((known) => known === (contentEncoding ?? "identity"));
}

export function replyHasBody(method: string | undefined, status: number): boolean {
  return method !== "HEAD" && status !== 204 && status !== 304;
}

/**
 * A body will be decompressed and masked, so its length and encoding no longer hold. Without one
 * they stay, since a client may ask for the head only to learn the size of a download.
 */
export function maskHeaders(headers: Header[], spellings: readonly Buffer[], hasBody: boolean): Header[] {
  // A header whose name quotes a secret is dropped. The name may have been put in lower case.
  const lowered = spellings.map((spelling) => spelling.toString().toLowerCase());
  const quotesSecret = (name: string): boolean => lowered.some((secret) => name.toLowerCase().includes(secret));
  return headers
    .filter(([name]) => !(hasBody && /^content-(length|encoding)$/i.test(name)) && !quotesSecret(name))
    .map(([name, value]) => [name, maskText(value, spellings)]);
}
