import { usageError } from "../../protocol/errors.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import type { Work } from "./access.ts";

const FLAGS = {
  egress: "--egress and --allow need",
  secret_hosts: "--secret-host needs",
  allow_read: "--allow-read needs",
  allow_write: "--allow-write needs",
  allow_private: "--allow-private needs",
} as const;

/**
 * The project with `access` set, if the work is to be confined. A sandbox that has held a confined command stays so,
 * since whatever runs there next may be that command's code.
 */
export async function withConfinement(project: Project, work: Work, sandbox: Sandbox | undefined): Promise<Project> {
  if (work.confine ?? (project.config.confine || sandbox?.origin === "confined")) {
    return { ...project, access: await (await import("./access.ts")).grantAccess(project, work) };
  }
  const [, flag] = Object.entries(FLAGS).find(([field]) => work[field as keyof typeof FLAGS] !== undefined) ?? [];
  if (flag) throw usageError(`${flag} --confine.`);
  return project;
}
