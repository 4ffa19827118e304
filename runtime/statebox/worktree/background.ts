import { selfCommand } from "../../process/self.ts";
import type { Project } from "../project.ts";

export type Chore = "trash" | "spares";

/** Starts a process that does one chore and ends. No result depends on it: what it leaves undone, a later one does. */
export function startChore({ root }: Project, chore: Chore): void {
  try {
    Bun.spawn([...selfCommand("chore"), chore, root], {
      cwd: "/",
      stdio: ["ignore", "ignore", "ignore"],
      detached: true,
    }).unref();
  } catch {
    // No process can be started now, which is no reason to fail a command that has done its work.
  }
}
