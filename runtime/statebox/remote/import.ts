// Puts a remote run's result into the local sandbox that was made for it. Finalize then computes the diff anew.

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { withSidecars } from "../../database/sidecars.ts";
import { applyToTree, importBundle, untrustedResult, withoutChangesTo } from "../../git/import.ts";
import { type GitOptions, git, isAncestor, withIndex } from "../../git/run.ts";
import { type Checkout, inCheckout } from "../../git/tree.ts";
import { despiteFilters, uninterrupted } from "../../git/worktree.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { SUBMODULES_ARTIFACT } from "../../protocol/inputs.ts";
import type { Run } from "../../protocol/run.ts";
import { someOf } from "../../protocol/wording.ts";
import type { Checkpoint } from "../ledger/checkpoints.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { ownDatabasePaths } from "../sandboxes/database-paths.ts";
import { claimSandbox, refusePromoted, sandboxPaths } from "../sandboxes/lookup.ts";
import { intactCheckout } from "../sandboxes/on-disk.ts";
import { linkedPart } from "../worktree/database-links.ts";
import { encryptedChanges, leaveForEncryption } from "./encrypted-files.ts";
import { databaseArtifacts, importDatabases } from "./returned-databases.ts";
import { keepSubmoduleWork } from "./submodule-work.ts";

/** The artifacts that an import reads. The patch is used only if the host withheld the bundle. */
export function artifactsToImport(project: Project, { artifacts, base_commit, head_commit }: Run): Run["artifacts"] {
  const named = (wanted: string): Run["artifacts"][number] | undefined => artifacts.find(({ name }) => name === wanted);
  const patch = head_commit === base_commit ? undefined : named("files.diff");
  const databases = databaseArtifacts(project).map(named);
  return [named("changes.bundle") ?? patch, named(SUBMODULES_ARTIFACT), ...databases].filter(
    (artifact) => artifact !== undefined,
  );
}

interface Incoming {
  /** Holds those artifacts, and is on the same file system as the sandbox's databases. */
  folder: string;
  /** The state that the run started from, and that the sandbox is in. Undefined for its base and baselines. */
  sent: Checkpoint | undefined;
}

export async function importResult(project: Project, id: string, run: Run, { folder, sent }: Incoming): Promise<void> {
  using claim = await claimSandbox(project, id);
  const { sandbox } = claim;
  refusePromoted(project, sandbox);
  if (run.base_commit !== sandbox.base_commit)
    throw untrustedResult(`Its run did not start from ${sandbox.base_commit}.`);
  const checkout = intactCheckout(project, sandbox);
  if (!checkout) throw new TasukuError("worktree_missing", `The worktree of ${id} was removed during the run.`);
  // A run that changed nothing had nothing to download.
  mkdirSync(folder, { recursive: true });
  await importFiles(project, sandbox, checkout, run, { folder, sent });
  keepSubmoduleWork(project, sandbox, run, folder);
  await importDatabases(project, sandbox, folder, sent);
}

async function importFiles(
  project: Project,
  sandbox: Sandbox,
  checkout: Checkout,
  run: Run,
  { folder, sent }: Incoming,
): Promise<void> {
  const base = sandbox.base_commit;
  const start = sent?.head_commit ?? base;
  const sizes = new Map(artifactsToImport(project, run).map(({ name, bytes }) => [name, bytes]));
  const options = uninterrupted(inCheckout(checkout));
  const scratch = withIndex(options, join(folder, "index"));
  // If the host withheld both the bundle and the patch, the files stay as they were sent.
  const isBase = run.head_commit === base || sizes.get("files.diff") === 0;
  let commit = start;
  let result = isBase ? base : start;
  if (sizes.get("changes.bundle")) {
    result = run.head_commit ?? "";
    await importBundle(project, { bundle: join(folder, "changes.bundle"), base, head: result, scratch: folder });
    commit = await withoutLooseWork(result, base, run.id, options);
  } else if (sizes.get("files.diff")) result = await applyToTree(base, join(folder, "files.diff"), scratch);

  const { tree: wanted, dropped } = await withoutChangesTo(sandbox.excluded, { base: start, tree: result }, scratch);
  // The links to the databases are always left out, so they need no warning.
  const links = ownDatabasePaths(project).flatMap(({ path }) => withSidecars(linkedPart(path)));
  const notable = dropped.filter((path) => !links.includes(path));
  if (notable.length > 0) {
    const message = `The run changed what is this sandbox's own, which was left out: ${someOf(notable)}.`;
    project.reporter.warn({ code: "own_files_kept", message });
  }
  const encrypted = await encryptedChanges({ base: start, commit, tree: wanted }, scratch);
  encrypted.warnings.forEach(project.reporter.warn);
  if (encrypted.isInCommits) commit = start;
  const { tree } = await withoutChangesTo(encrypted.edited, { base: start, tree: wanted }, scratch);
  const checkOut = (usable: Checkout): Promise<string> =>
    git(["read-tree", "--reset", "-u", "--no-recurse-submodules", tree], uninterrupted(inCheckout(usable)));
  await despiteFilters(checkout, project.reporter.warn, checkOut);
  await leaveForEncryption(tree, encrypted.plaintext, { own: options, scratch });
  await git(
    ["update-ref", "--no-deref", "-m", "statebox", `refs/heads/${sandboxPaths(project, sandbox).branch}`, commit],
    options,
  );
}

/**
 * Drops the host's last commit of uncommitted work. Finalize makes it again, under the user's name
 * and without the sandbox's included files.
 */
async function withoutLooseWork(head: string, base: string, runId: string, options: GitOptions): Promise<string> {
  const [, parents = "", subject] = (await git(["rev-list", "--max-count=1", "--format=%P%n%s", head], options)).split(
    "\n",
  );
  const isLooseWork = !!subject?.endsWith(runId) && /^\w+$/.test(parents);
  return isLooseWork && (await isAncestor(base, parents, options)) ? parents : head;
}
