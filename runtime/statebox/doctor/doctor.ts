// Proves a project's set-up before its first promote. It prepares a scratch tree from the last commit as
// promote would, with copies of the databases, and runs the setup and migration commands there with the real
// files guarded. The tree is in no ledger and on no branch, and the next doctor removes one that a kill left.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { exportDatabase } from "../../database/export.ts";
import { removeTree } from "../../files/folders.ts";
import { takeLock } from "../../files/lock.ts";
import { resolveCommit } from "../../git/run.ts";
import { checkOutFiles } from "../../git/worktree.ts";
import { freePort } from "../../process/free-port.ts";
import { toTasukuError } from "../../protocol/errors.ts";
import type { Warning } from "../../protocol/schema.ts";
import { migrationCommand } from "../adapters/migrations.ts";
import { otherToolWarnings } from "../adapters/plan.ts";
import { type Detected, detectProject } from "../config/detect.ts";
import { copiesIn, fileOf, MAIN, realDatabases } from "../databases.ts";
import { lockPath, type Project, projectIn, waiting } from "../project.ts";
import { runGuarded } from "../promote/checks/guard.ts";
import { type Target, targetFor } from "../sandboxes/environment.ts";
import { unconfiguredDatabases } from "../sandboxes/unconfigured.ts";
import { linkDatabases } from "../worktree/database-links.ts";
import { findIncludes } from "../worktree/includes.ts";
import { sharedVirtualenv } from "../worktree/packages/activation.ts";
import { missingPackages } from "../worktree/packages/combine.ts";
import { prepareWorktree, runSetup } from "../worktree/prepare.ts";
import { scratchWorktree } from "../worktree/worktrees.ts";
import { checkDatabases, checkIncludes, checkOtherDatabases, checkRepository } from "./checkout.ts";
import { type Finding, fromWarning, problem, warning } from "./finding.ts";
import { tryCommand } from "./try-command.ts";

export interface Diagnosis {
  /** Null where statebox runs the SQL files itself. */
  command: string | null;
  /** The names of the databases whose copies the command opened. Undefined if none was run. */
  reached: string[] | undefined;
  findings: Finding[];
}

const ID = "doctor";

export async function diagnose(caller: Project): Promise<Diagnosis> {
  const diagnosis: Diagnosis = { command: migrationCommand(caller), reached: undefined, findings: [] };
  const { findings } = diagnosis;
  const warn = (found: Warning): void => {
    // `tryCommand` reports which databases were opened, in more detail than the guard's warning.
    if (found.code !== "real_database_reached") findings.push(fromWarning(found));
  };
  using _ = await takeLock(lockPath(caller, ID), "another doctor", waiting(caller));
  using _deferred = caller.processSignals?.defer();
  // Commands get no terminal, and a process group of their own, so that Ctrl-C ends all that they started.
  const reporter = { ...caller.reporter, interactive: false, warn };
  const project: Project = { ...caller, reporter, processSignals: undefined };

  const detected = detectProject(project.root, project.top, project.config.adapter, project.database);
  findings.push(...checkDatabases(project));
  const canCopy = findings.every(({ severity }) => severity !== "problem");
  findings.push(...(await checkOtherDatabases(project, detected)));
  const commit = await resolveCommit("HEAD", { cwd: project.top });
  if (commit) findings.push(...(await checkRepository(project)));
  else findings.push(problem("no_commit", "The repository has no commit yet, and a sandbox starts from one."));
  try {
    if (commit && canCopy) await tryInSandbox(project, commit, detected, diagnosis);
  } catch (error) {
    project.signal.throwIfAborted();
    const { code, message, hint } = toTasukuError(error);
    findings.push(problem(code, message, hint));
  }
  project.signal.throwIfAborted();
  return diagnosis;
}

async function tryInSandbox(project: Project, commit: string, detected: Detected, diagnosis: Diagnosis): Promise<void> {
  const { command, findings } = diagnosis;
  const folder = join(project.home, ID);
  await using cleanUp = new AsyncDisposableStack();
  cleanUp.defer(() => removeTree(folder));
  await removeTree(folder);
  const checkout = cleanUp.use(await scratchWorktree(project, ID, "doctor", commit));
  const { worktree } = checkout;
  const root = projectIn(project, worktree);
  await checkOutFiles(checkout, project.reporter.warn);
  const target = copyDatabases(project, folder);
  if (command === null) findings.push(...checkPlainSql(project, root, fileOf(target.files, MAIN)));
  const includes = await findIncludes(project);
  await prepareWorktree(project, checkout, target, includes);
  await runSetup(project, worktree, target, runGuarded);
  const warnings = [sharedVirtualenv(project, worktree) ?? [], missingPackages(project, worktree, includes)].flat();
  findings.push(...checkIncludes(project, detected, root), ...warnings.map(fromWarning));
  if (command === null) return;

  // As a promote does, since the setup command may have put a file in a link's place.
  linkDatabases(project, worktree, target.files);
  project.reporter.note(`Running on a copy: ${command}`);
  const attempt = await tryCommand(project, command, worktree, target);
  diagnosis.reached = attempt.reached;
  const made = await unconfiguredDatabases(project, checkout, target.files);
  findings.push(...attempt.findings, ...made.map(fromWarning));
}

function copyDatabases(project: Project, folder: string): Target {
  const copies = copiesIn(project, folder);
  for (const { name, path } of realDatabases(project)) {
    const copy = fileOf(copies, name);
    mkdirSync(dirname(copy), { recursive: true });
    if (existsSync(path)) exportDatabase(path, copy);
    else writeFileSync(copy, "");
  }
  return targetFor(project, copies, { id: ID, port: String(freePort()) });
}

/** Statebox opens the database itself, so what can be wrong is the choice of adapter or folder. */
function checkPlainSql({ config }: Project, root: string, copy: string): Finding[] {
  const findings = otherToolWarnings(copy).map(fromWarning);
  if (existsSync(join(root, config.migrations.dir))) return findings;
  const message = `The last commit has no folder ${config.migrations.dir}, and only SQL files there are run.`;
  return [...findings, warning("migrations_folder_missing", message)];
}
