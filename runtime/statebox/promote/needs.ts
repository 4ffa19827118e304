// What a promote has to prepare. A migration or setup command needs the whole merged tree and its included files.
// Plain SQL needs only its own files, and a promote that runs nothing needs nothing.

import { basename } from "node:path";
import { readScripts } from "../../database/scripts/run.ts";
import { fitsOneTransaction } from "../../database/scripts/transaction.ts";
import { listFileChanges, touchedPaths } from "../../git/changes.ts";
import { nulSeparated } from "../../git/nul.ts";
import { git } from "../../git/run.ts";
import { type Checkout, inCheckout } from "../../git/tree.ts";
import { checkOutFiles, despiteFilters } from "../../git/worktree.ts";
import type { FileChange } from "../../protocol/diff.ts";
import { ADAPTERS } from "../adapters/adapters.ts";
import { ignoresFiles, migrationCommand, migrationsAmong, migrationsPrefix } from "../adapters/migrations.ts";
import { hasHadEveryMigration } from "../adapters/verify.ts";
import type { Sandbox } from "../ledger/records.ts";
import { migrationsSinceBaseline } from "../migrate/files.ts";
import type { Project } from "../project.ts";

export interface Needs {
  /** What the merge changes. */
  files: FileChange[];
  /** Null where statebox runs the SQL files itself, or the tool has nothing to do. */
  command: string | null;
  /** If not, the scratch tree may hold only the migrations folder. */
  isWholeTree: boolean;
}

/** Text and pictures for people. Any other file may be code or settings that the tool loads. */
const DOCUMENT = /\.(md|markdown|rst|adoc|png|jpe?g|gif|webp)$|^(README|LICEN[CS]E|CHANGELOG)(\.txt)?$/i;

/** Checks out what is needed of `scratch`, whose HEAD and index are the merge. */
export async function checkOutNeeded(
  project: Project,
  sandbox: Sandbox,
  scratch: Checkout,
  { onto, maySkipTool }: { onto: string; maySkipTool: boolean },
): Promise<Needs> {
  const files = await listFileChanges(onto, "HEAD", inCheckout(scratch));
  const command = migrationCommand(project);
  const isOnlyDocuments = changesOnlyDocuments(project, files);
  const needsSetup = project.config.worktree.setup !== null && !isOnlyDocuments;
  const mayDoWithLess = command === null ? !needsSetup : maySkipTool && isOnlyDocuments && followsHistory(project);
  if (mayDoWithLess && (await checkOutMigrations(project, scratch))) {
    const { worktree } = scratch;
    const sinceBaseline = await migrationsSinceBaseline(project, sandbox, "HEAD", { cwd: worktree });
    const own = migrationsAmong(
      project,
      files.flatMap(({ path, status }) => (status === "deleted" ? [] : path)),
    );
    const suffices =
      command === null
        ? areSelfContained(worktree, [...sinceBaseline, ...own.map(({ path }) => path)])
        : sinceBaseline.length === 0 && hasHadEveryMigration(project, worktree, project.database);
    if (suffices) return { files, command: null, isWholeTree: false };
  }
  await checkOutFiles(scratch, project.reporter.warn);
  return { files, command, isWholeTree: true };
}

/** Only the adapter's own command is known to do nothing but run the migrations that its history lacks. */
function followsHistory(project: Project): boolean {
  return migrationCommand(project) === ADAPTERS[project.config.adapter].command && !ignoresFiles(project);
}

function changesOnlyDocuments(project: Project, files: FileChange[]): boolean {
  const paths = touchedPaths(files);
  return (
    paths.length > 0 &&
    paths.every((path) => DOCUMENT.test(basename(path)) && !path.startsWith(migrationsPrefix(project)))
  );
}

/** False if the folder can't stand alone, as when it has a link to another part of the tree. */
async function checkOutMigrations(project: Project, scratch: Checkout): Promise<boolean> {
  const prefix = migrationsPrefix(project);
  if (prefix === "" || prefix === "../") return false;
  const list = ["--literal-pathspecs", "ls-files", "-z", "--stage", "--", prefix.slice(0, -1)];
  const entries = nulSeparated(await git(list, inCheckout(scratch)));
  if (entries.some((entry) => !entry.startsWith("100") || entry.includes("\uFFFD"))) return false;
  if (entries.length === 0) return true;
  const stdin = entries.map((entry) => `${entry.slice(entry.indexOf("\t") + 1)}\0`).join("");
  await despiteFilters(scratch, project.reporter.warn, (usable) =>
    git(["checkout-index", "--force", "-z", "--stdin"], { ...inCheckout(usable), stdin }),
  );
  return true;
}

/** Statements that fit one transaction can't reach another file. */
function areSelfContained(worktree: string, files: string[]): boolean {
  try {
    return fitsOneTransaction(readScripts(worktree, files));
  } catch {
    // Running a file that can't be read says what is wrong with it.
    return false;
  }
}
