// Another run may have used up the processes, which each program that then can't start reports in its own way.
import type { Warning } from "../../protocol/schema.ts";

/** The C library's words for EAGAIN, which git passes on, and how Bun ends when it can't start a thread. */
const SIGNS = /\bEAGAIN\b|Resource temporarily unavailable|ended with SIGABRT/i;
/** Other codes have another cause, whatever text they quote. */
const VAGUE_CODES = new Set([
  "internal_error",
  "git_failed",
  "inspection_failed",
  "commits_unreadable",
  "invalid_bundle",
  "repository_unreachable",
]);

export const SHORTAGE: Warning = {
  code: "out_of_resources",
  message: "The server could not start a process or thread: too many are running, or memory is short.",
};

export function isShortage({ code, message }: Warning): boolean {
  return code === SHORTAGE.code || (VAGUE_CODES.has(code) && SIGNS.test(message));
}
