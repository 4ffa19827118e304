// Linux lets a connection queue megabytes that its peer is not reading. To the server that looks
// like a fast reader, so it would encode that much output for every reader that has stalled.
// TCP_NOTSENT_LOWAT limits only what is waiting to be sent, not what is in flight, so unlike a small
// send buffer it doesn't slow down a distant client.

import { readdirSync } from "node:fs";
import { IPPROTO_TCP } from "../process/confinement/constants.ts";
import { isLinux, openLibc } from "../process/libc.ts";

const TCP_NOTSENT_LOWAT = 25;
const MAX_UNSENT_BYTES = 64 * 1024;

/**
 * Call this right after listening: each connection inherits the limit from the listener. Bun doesn't
 * say which descriptor that is, so all are tried. Any that is not a TCP socket refuses the option.
 */
export function limitUnsentBytes(): void {
  if (!isLinux) return;
  const { setsockopt } = openLibc({ setsockopt: { args: ["i32", "i32", "i32", "ptr", "u32"], returns: "i32" } });
  const limit = Int32Array.of(MAX_UNSENT_BYTES);
  for (const descriptor of readdirSync("/proc/self/fd")) {
    setsockopt(Number(descriptor), IPPROTO_TCP, TCP_NOTSENT_LOWAT, limit, limit.byteLength);
  }
}
