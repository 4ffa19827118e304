// The settings files of each agent, and how one is changed.
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmdirSync,
  rmSync,
  statSync,
} from "node:fs";
import { dirname } from "node:path";
import { writeFileAtomic } from "../../files/atomic-write.ts";
import type { AgentName } from "../../protocol/agents.ts";
import { errorMessage, TasukuError } from "../../protocol/errors.ts";
import { decodeText, refuseNul } from "../../protocol/text.ts";
import { claudeServerEntries, codexServerEntries, type Entries, hookEntries, type ServerEntries } from "./entries.ts";
import { SERVER_FILES } from "./hook-settings.ts";

export interface SettingsFile<Kind extends Entries = Entries> {
  /** From the top of the checkout, where both agents look, whichever folder they are started in. */
  path: string;
  holds: "hooks" | "mcp";
  entries: Kind;
  /** A valid file without any setting. */
  empty: string;
  /** Whether the agent ignores the file if it starts with a byte order mark. */
  rejectsMark?: boolean;
}

export const SETTINGS_FILES: Record<AgentName, [hooks: SettingsFile, server: SettingsFile<ServerEntries>]> = {
  claude: [
    { path: ".claude/settings.local.json", holds: "hooks", entries: hookEntries("claude"), empty: "{}\n" },
    { path: SERVER_FILES.claude, holds: "mcp", entries: claudeServerEntries, empty: '{\n  "mcpServers": {}\n}\n' },
  ],
  codex: [
    { path: ".codex/hooks.json", holds: "hooks", entries: hookEntries("codex"), empty: "{}\n", rejectsMark: true },
    { path: SERVER_FILES.codex, holds: "mcp", entries: codexServerEntries, empty: "" },
  ],
};

const MARK = "\ufeff";

export interface SettingsText {
  text: string;
  exists: boolean;
  /** Whether it starts with a byte order mark, of UTF-8 or of UTF-16. */
  isMarked: boolean;
}

export function readSettings(path: string): SettingsText {
  if (!lstatSync(path, { throwIfNoEntry: false })) return { text: "", exists: false, isMarked: false };
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (cause) {
    throw new TasukuError("file_unreadable", `${path} can't be read: ${errorMessage(cause)}`, { kind: "usage", cause });
  }
  const text = decodeText(bytes, path);
  refuseNul(text, path);
  return { text, exists: true, isMarked: bytes.length !== Buffer.byteLength(text) };
}

/** In UTF-8. A link stays a link, and the mode stays. */
export function writeSettings(path: string, text: string, isMarked = false): void {
  const exists = existsSync(path);
  mkdirSync(dirname(path), { recursive: true });
  const mode = exists ? statSync(path).mode & 0o777 : 0o666;
  writeFileAtomic(exists ? realpathSync(path) : path, (isMarked ? MARK : "") + text, { mode });
}

/** Its folder goes too, if nothing else is in it. */
export function removeSettings(path: string): void {
  rmSync(path);
  const folder = dirname(path);
  if (lstatSync(folder).isDirectory() && readdirSync(folder).length === 0) rmdirSync(folder);
}
