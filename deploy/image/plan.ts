// Turns profiles/*.yml into plain lists, a folder for each profile, so that an edit rebuilds only from the layer whose
// list changed: bun plan.ts FOLDER PROFILE INCLUDE_CLAUDE_CODE
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { errorMessage, TasukuError } from "../../runtime/protocol/errors.ts";
import { profileContents, profileNames, readProfile } from "./profiles.ts";

function writeList(folder: string, name: string, lines: string[] = []): void {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, name), lines.map((line) => `${line}\n`).join(""));
}

function plan([folder = "", chosen = "", include = ""]: string[]): void {
  if (include !== "true" && include !== "false") {
    throw new TasukuError("usage", `INCLUDE_CLAUDE_CODE must be true or false, not "${include}".`, { kind: "usage" });
  }
  const withClaudeCode = include === "true";
  const { holds, lacks } = profileContents(chosen, withClaudeCode);
  writeList(join(folder, "check"), "holds", holds);
  writeList(join(folder, "check"), "lacks", lacks);
  for (const name of profileNames()) {
    const { apt, npm, claude_code } = readProfile(name);
    writeList(join(folder, name), "apt", apt);
    writeList(join(folder, name), "npm", npm);
    if (claude_code) writeList(join(folder, "claude-code"), "npm", withClaudeCode ? [claude_code] : []);
  }
}

try {
  plan(process.argv.slice(2));
} catch (error) {
  console.error(errorMessage(error));
  process.exitCode = 2;
}
