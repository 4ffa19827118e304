// Recognises a failure to start a process or thread, as when another run has used up the pid limit.
// Each program reports that in its own words, so it is recognised by the error's text.
import type { Warning } from "../../protocol/schema.ts";

/**
 * The C library's text for EAGAIN, which git repeats, and the signal that Bun dies of when it can't
 * start a thread.
 */
const SYMPTOMS = /\bEAGAIN\b|Resource temporarily unavailable|ended with SIGABRT/i;
/**
 * Only these codes can hide such a failure. Any other has a known cause, whatever text it quotes.
 */
const GENERIC_CODES = new Set([
  "internal_error",
  "git_failed",
  "inspection_failed",
  "commits_unreadable",
  "invalid_bundle",
  "repository_unreachable",
]);

export const OUT_OF_RESOURCES: Warning = {
  code: "out_of_resources",
  message: "The server could not start a process or thread: too many are running, or memory is short.",
};

export function isOutOfResources({ code, message }: Warning): boolean {
  return code === OUT_OF_RESOURCES.code || (GENERIC_CODES.has(code) && SYMPTOMS.test(message));
}
