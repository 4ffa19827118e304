// Checks the settings for runs' limits and extra folders against each other and against the machine.
import { realpathSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import { SYSTEM_BUNDLES } from "../egress/certificates.ts";
import { canReplace, whyNotReadable, whyNotWritable } from "../process/confinement/opened-paths.ts";
import { canMeasureMemory } from "../runs/limits/process-usage.ts";
import { hiddenPaths, type RunSettings } from "../runs/settings.ts";

/** Commas separate the entries, as in the other settings, and so do colons, as in PATH. */
export function existingPaths(text: string, home: string): string[] {
  const entries = text.split(/[,:]/).map((entry) => entry.trim());
  return entries.filter(Boolean).map((entry) => {
    // A shell expands only the first ~ of the list.
    const path = /^~(\/|$)/.test(entry) ? join(home, entry.slice(1)) : entry;
    if (!isAbsolute(path)) throw new Error(`"${entry}" is not an absolute path.`);
    return realpathSync(path);
  });
}

/** The name of the first setting that can't be honoured, and why. */
export function findConflict(settings: RunSettings, searchPath: string): [name: string, problem: string] | undefined {
  const { defaultLimits, maxLimits, readPaths, writePaths } = settings;
  for (const name of ["memory_bytes", "disk_bytes"] as const) {
    if ((defaultLimits[name] ?? 0) <= (maxLimits[name] ?? Infinity)) continue;
    return [`DEFAULT_${name.toUpperCase()}`, `it is larger than MAX_${name.toUpperCase()}.`];
  }
  if ((defaultLimits.memory_bytes ?? maxLimits.memory_bytes) && !canMeasureMemory()) {
    const name = defaultLimits.memory_bytes ? "DEFAULT_MEMORY_BYTES" : "MAX_MEMORY_BYTES";
    return [name, "it can't be enforced, since this host does not report memory."];
  }
  if (settings.isolation !== "enforce") return undefined;
  const hidden = hiddenPaths(settings);
  const unreadable = readPaths.map((path) => whyNotReadable(path, hidden)).find(Boolean);
  if (unreadable) return ["READ_PATHS", unreadable];
  const unwritable = writePaths
    .map((path) => whyNotWritable(path, hidden, searchPath) ?? whyAuthoritiesAreOpen(path, settings))
    .find(Boolean);
  return unwritable ? ["WRITE_PATHS", unwritable] : undefined;
}

/** These files decide which hosts are sent a run's keys, and are read anew for each run. */
function whyAuthoritiesAreOpen(path: string, { extraCaFile }: RunSettings): string | undefined {
  const files = [...SYSTEM_BUNDLES, ...(extraCaFile ? [resolve(extraCaFile)] : [])];
  const file = files.find((each) => canReplace(path, each));
  return file && `${path} holds ${file}, so a run could add a certificate authority for the server to trust.`;
}
