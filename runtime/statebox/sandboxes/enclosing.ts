// Snapshots are always of the real database. Inside a sandbox it is easy to believe otherwise, so the
// snapshot commands say so there, and a restore needs --real.
import { relative } from "node:path";
import { type Project, refusal } from "../project.ts";

/** The sandbox that the caller is in: by its folder, or by the variables of `exec` or `statebox env`. */
function enclosingSandbox({ inside, home }: Project): string | undefined {
  const fork = process.env.SANDBOX_DB_PATH;
  const [folder, id] = fork?.startsWith("/") ? relative(home, fork).split("/") : [];
  return inside ?? (folder === "sandboxes" ? id : undefined);
}

export function noteRealDatabase(project: Project): void {
  const id = enclosingSandbox(project);
  if (id === undefined) return;
  project.reporter.note(`Snapshots are of the real database, ${project.database}, not of sandbox ${id}.`);
}

export function refuseRestoreInsideSandbox(project: Project): void {
  const id = enclosingSandbox(project);
  if (id === undefined) return;
  throw refusal(
    "inside_sandbox",
    `You are in sandbox ${id}, but a restore replaces the real database, ${project.database}.`,
    "If you mean that, pass --real. For a sandbox with a snapshot's data, run statebox create --snapshot NAME.",
  );
}
