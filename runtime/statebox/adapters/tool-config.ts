// Reading a JavaScript tool's configuration for `init`. It is searched as text and never run, so
// what is found is only a proposal.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { ToolSettings } from "./adapter.ts";

const SCRIPT_ENDINGS = ["ts", "js", "mjs", "cjs", "mts", "cts", "json"];

/** The text of the first of `files` that exists. */
export function readFirst(root: string, files: string[]): string | undefined {
  const path = files.map((file) => join(root, file)).find(existsSync);
  return path && readFileSync(path, "utf8");
}

/** The text of `stem`.ts, `stem`.js or the like. */
export function readScript(root: string, stem: string): string | undefined {
  const files = SCRIPT_ENDINGS.map((ending) => `${stem}.${ending}`);
  return readFirst(root, files);
}

/** `folderKey` is a pattern for the key under which the tool takes its migrations folder. */
export function findSettings(text: string, folderKey: string): ToolSettings {
  return {
    variable: /(?:url|filename)\s*[:=]\s*(?:process\.env(?:\.|\[["'])|env\(\s*["'])(\w+)/.exec(text)?.[1],
    url: /(?:url|filename)["']?\s*[:=]\s*["']([^"']+)/.exec(text)?.[1],
    migrationsDir: new RegExp(`\\b${folderKey}["']?\\s*:\\s*["']([^"']+)`).exec(text)?.[1],
  };
}
