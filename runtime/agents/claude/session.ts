import { join } from "node:path";
import type { SessionFormat } from "../agent.ts";

export const claudeSessions: SessionFormat = {
  folder: ({ home }) => join(home, ".claude"),
  pattern: (id) => `projects/*/${id}.jsonl`,
  restoredPath: (id) => `projects/resumed/${id}.jsonl`,
  // Claude Code adds the totals in these lines to its own, and each run reports only what it used.
  forResume: (conversation) => conversation.replace(/^\{"type":"cost-state".*\n/gm, ""),
};
