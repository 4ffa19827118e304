// The packages with which a promote runs its migrations. Git merges package.json, but not node_modules or a
// virtual environment, and both the sandbox and the checkout may have installed something since they parted.
//
// So the scratch tree gets a copy of one side's folder, and then the packages that only the other side has.
// That side is the sandbox if it changed a list of packages, since its migration was tried with those
// versions. Nothing is ever installed in the checkout: the user is told what it lacks.
import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import { isFolder } from "../../../git/worktree.ts";
import type { Warning } from "../../../protocol/schema.ts";
import type { Sandbox } from "../../ledger/records.ts";
import { type Project, projectIn } from "../../project.ts";
import { sandboxPaths } from "../../sandboxes/lookup.ts";
import { copyIncludes, findIncludes } from "../includes.ts";
import { isManifest, missingNodePackages, missingPythonPackages } from "./declared.ts";
import { holdsPackages, type Installed, installedIn } from "./installed.ts";
import { isVirtualenv, relocateVirtualenv } from "./virtualenv.ts";

export interface MergedTree {
  worktree: string;
  /** The files that the merge changes. */
  changed: string[];
  /** Whether a command will run there. If not, nothing is copied. */
  isUsed: boolean;
}

interface Side {
  top: string;
  installed: Installed;
}

const NAMED_PACKAGES = 5;
const USE_SETUP = "Set worktree.setup in statebox.yml to the command that installs packages, such as npm ci.";

function listed(names: string[]): string {
  const rest = names.length > NAMED_PACKAGES ? ` and ${names.length - NAMED_PACKAGES} more` : "";
  return names.slice(0, NAMED_PACKAGES).join(", ") + rest;
}

/** Call it before the other included files are copied. */
export async function combinePackages(project: Project, sandbox: Sandbox, merged: MergedTree): Promise<Warning[]> {
  const manifests = merged.changed.filter((path) => isManifest(path));
  if (!merged.isUsed && manifests.length === 0) return [];
  const { worktree } = sandboxPaths(project, sandbox);
  const root = projectIn(project, worktree);
  const checkouts = isFolder(root) ? [project, { ...project, top: worktree, root }] : [project];
  const found = await Promise.all(
    checkouts.map(async (one) => (await findIncludes(one)).filter((path) => holdsPackages(join(one.top, path)))),
  );
  const folders = [...new Set(found.flat())].sort();
  const warnings = folders.flatMap((folder) => combineFolder(project, sandbox, merged, folder));
  if (!merged.isUsed || project.config.worktree.setup !== null) return warnings;
  if (sandbox.origin === "remote" && manifests.length > 0) {
    const problem = `${sandbox.id} changed ${listed(manifests)}, but what a remote run installed is not on this machine.`;
    return [...warnings, { code: "packages_missing", message: `${problem} ${USE_SETUP}` }];
  }
  return [...warnings, ...missingPackages(project, merged.worktree, folders)];
}

/** The names of what `side` has and `other` has not, or has in another version. */
function beyond(side: Side, other: Side): { added: string[]; differing: string[] } {
  const names = [...side.installed.keys()];
  const differs = (name: string): boolean => side.installed.get(name)?.version !== other.installed.get(name)?.version;
  return {
    added: names.filter((name) => !other.installed.has(name)),
    differing: names.filter((name) => other.installed.has(name) && differs(name)),
  };
}

function combineFolder(project: Project, sandbox: Sandbox, merged: MergedTree, folder: string): Warning[] {
  const sideAt = (top: string): Side => ({ top, installed: installedIn(join(top, folder)) });
  const [checkout, own] = [sideAt(project.top), sideAt(sandboxPaths(project, sandbox).worktree)];
  const { added, differing } = beyond(own, checkout);
  const changedManifest = merged.changed.some((path) => isManifest(path, folder));
  const sandboxLeads = changedManifest && added.length + differing.length > 0;
  const [first, second] = sandboxLeads || !existsSync(join(project.top, folder)) ? [own, checkout] : [checkout, own];
  if (merged.isUsed) {
    const { copied } = copyIncludes(project, merged.worktree, [folder], { origin: first.top });
    if (copied.length > 0) addMissing(project, merged.worktree, folder, first, second);
  }

  const labels = (side: Side, names: string[]): string[] =>
    names.flatMap((name) => {
      const version = side.installed.get(name)?.version;
      return version === undefined ? [] : `${name} ${version}`.trim();
    });
  const isNewInCheckout = (name: string): boolean =>
    lstatSync(checkout.installed.get(name)?.record ?? "").ctimeMs > Date.parse(sandbox.created_at);
  const overridden = first === own ? differing.filter(isNewInCheckout) : [];
  const upgraded = first === own ? differing.filter((name) => !overridden.includes(name)) : [];
  const lacking = labels(own, [...added, ...upgraded]);
  const warnings: Warning[] = [];
  if (lacking.length > 0) {
    const problem = `The checkout's ${folder} lacks what ${sandbox.id} has: ${listed(lacking)}.`;
    const advice = changedManifest
      ? "Install your packages again after the promote, which does not."
      : "The sandbox changed no list of packages, so if its code needs that, add it to one.";
    warnings.push({ code: "checkout_lacks_packages", message: `${problem} ${advice}` });
  }
  if (overridden.length > 0 && merged.isUsed && project.config.worktree.setup === null) {
    const installed = `The checkout has installed ${listed(labels(checkout, overridden))} meanwhile`;
    const problem = `${installed}, but the migrations run with the sandbox's ${listed(labels(own, overridden))}.`;
    warnings.push({ code: "packages_missing", message: `${problem} ${USE_SETUP}` });
  }
  return warnings;
}

/** Adds to the copy of `first`'s folder what only `second` has. */
function addMissing(project: Project, worktree: string, folder: string, first: Side, second: Side): void {
  const paths = beyond(second, first).added.flatMap((name) => second.installed.get(name)?.paths() ?? []);
  const fromTop = paths.map((path) => join(folder, path));
  copyIncludes(project, worktree, fromTop, { origin: second.top, keepsLinks: true });
  const copy = join(worktree, folder);
  if (paths.length > 0 && isVirtualenv(copy)) relocateVirtualenv(copy, [second.top, worktree]);
}

/** What the project in `worktree` asks for and has not got. `includes` are the paths that were copied there. */
export function missingPackages(project: Project, worktree: string, includes: string[]): Warning[] {
  const root = projectIn(project, worktree);
  const folders = includes.map((path) => join(worktree, path)).filter(holdsPackages);
  const environments = folders.filter(isVirtualenv);
  // Without a folder of packages, the project gets them in some other way.
  const missing = [
    ...(folders.length > environments.length ? missingNodePackages(root, worktree) : []),
    ...(environments.length > 0 ? missingPythonPackages(root, environments) : []),
  ];
  if (missing.length === 0) return [];
  const problem = `The project asks for packages that are not installed: ${listed(missing)}.`;
  return [{ code: "packages_missing", message: `${problem} Install them in your checkout, or by worktree.setup.` }];
}
