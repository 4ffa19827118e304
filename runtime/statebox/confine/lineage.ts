import { git, resolveCommit } from "../../git/run.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { listSandboxes, sandboxPaths } from "../sandboxes/lookup.ts";

/**
 * The confined sandbox whose commits a revision holds, however it is spelled. Commits that are on one of the user's
 * own branches don't count: the user has promoted or merged them.
 */
export async function confinedSourceOf(project: Project, revision: string | undefined): Promise<Sandbox | undefined> {
  const confined = listSandboxes(project).filter(({ origin }) => origin === "confined");
  const options = { cwd: project.top };
  const commit = revision !== undefined && confined.length > 0 && (await resolveCommit(revision, options));
  if (!commit) return undefined;
  const notTaken = async (tips: string[]): Promise<string[]> => {
    const args = ["rev-list", "--ignore-missing", "--stdin", "--not", "--exclude=statebox/*", "--branches"];
    return (await git(args, { ...options, stdin: `${tips.join("\n")}\n` })).split("\n").filter(Boolean);
  };
  const commits = new Set(await notTaken([commit]));
  for (const sandbox of commits.size > 0 ? confined : []) {
    const points = project.ledger.checkpoints.all({ sandbox_id: sandbox.id });
    const heads = [sandbox, ...points].flatMap(({ head_commit }) => head_commit ?? []);
    const tips = [`refs/heads/${sandboxPaths(project, sandbox).branch}`, ...heads, `^${sandbox.base_commit}`];
    if ((await notTaken(tips)).some((own) => commits.has(own))) return sandbox;
  }
  return undefined;
}
