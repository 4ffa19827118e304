import { linkSync } from "node:fs";

/** Some file systems have no hard links. */
export function tryLink(existing: string, path: string): boolean {
  try {
    linkSync(existing, path);
    return true;
  } catch {
    return false;
  }
}
