// A sandbox's forks: one for each of the project's databases.
import { existsSync, realpathSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { stampDatabase, takeFingerprint } from "../../database/fingerprint.ts";
import { nearestExisting } from "../../files/missing.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { copiesIn, type DatabaseFiles, fileOf, MAIN } from "../databases.ts";
import type { OtherFork, Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import type { Target } from "./environment.ts";
import { listSandboxes, sandboxPaths } from "./lookup.ts";

export interface SandboxDatabase {
  name: string;
  fork: string;
  baseline_sha256: string | null;
}

type Forked = Pick<Sandbox, "id" | "database_name" | "baseline_sha256" | "databases">;

/** Also the forks of databases that statebox.yml no longer names. The main one is the first. */
export function allForks(project: Project, sandbox: Forked): SandboxDatabase[] {
  const { folder, fork } = sandboxPaths(project, sandbox);
  const others = sandbox.databases.map(({ name, file, baseline_sha256 }) => ({
    name,
    fork: join(folder, file),
    baseline_sha256,
  }));
  return [{ name: MAIN, fork, baseline_sha256: sandbox.baseline_sha256 }, ...others];
}

/** The forks of the configured databases, in the order of `realDatabases`. */
export function sandboxDatabases(project: Project, sandbox: Forked): SandboxDatabase[] {
  const forks = allForks(project, sandbox);
  const names = [MAIN, ...Object.keys(project.config.databases)];
  return names.flatMap((name) => forks.find((fork) => fork.name === name) ?? []);
}

/** The fork that `--db` names. */
export function findFork(project: Project, sandbox: Forked, name: string = MAIN): SandboxDatabase {
  const forks = sandboxDatabases(project, sandbox);
  const found = forks.find((database) => database.name === name);
  if (found) return found;
  const hint = `It has: ${forks.map((database) => database.name).join(", ")}.`;
  throw new TasukuError("database_not_found", `${sandbox.id} has no database ${name}.`, { hint, kind: "usage" });
}

export function forkFiles(project: Project, sandbox: Forked): DatabaseFiles {
  return Object.fromEntries(sandboxDatabases(project, sandbox).map(({ name, fork }) => [name, fork]));
}

export function sandboxTarget(project: Project, sandbox: Sandbox): Target {
  return { files: forkFiles(project, sandbox), variables: sandbox.env };
}

/** False if a folder on the way to the fork was replaced by a link. By default, the main database's fork. */
export function forkIsInPlace(project: Project, sandbox: Sandbox, fork = sandboxPaths(project, sandbox).fork): boolean {
  const sandboxes = join(project.home, "sandboxes");
  const folder = nearestExisting(dirname(fork));
  return !existsSync(sandboxes) || realpathSync(folder) === join(realpathSync(sandboxes), relative(sandboxes, folder));
}

/** The records of a new sandbox's other forks, before they are made. */
export function plannedForks(project: Project): OtherFork[] {
  const files = copiesIn(project, "/");
  return Object.entries(project.config.databases).map(([name, { path }]) => ({
    name,
    path,
    file: relative("/", fileOf(files, name)),
    baseline_sha256: null,
  }));
}

/** A value by which `forksChangedSince` notices any later write to any fork. */
export async function fingerprintForks(project: Project, sandbox: Sandbox): Promise<string> {
  const stamps = await Promise.all(sandboxDatabases(project, sandbox).map(({ fork }) => takeFingerprint(fork)));
  return stamps.join("\n");
}

export function forksChangedSince(project: Project, sandbox: Sandbox, fingerprint: string | null): boolean {
  const stamps = sandboxDatabases(project, sandbox).map(({ fork }) => stampDatabase(fork).text);
  return stamps.join("\n") !== fingerprint;
}

/** Changes with any setting that shapes a sandbox's forks or variables. */
export function settingsDigest({ config }: Project): string {
  return Bun.CryptoHasher.hash("sha256", JSON.stringify([config.database, config.databases, config.variables]), "hex");
}

/** The sandboxes that were made for other settings. One that has yet to follow a moved repository must wait. */
export function outdatedSandboxes(project: Project): Sandbox[] {
  const settings = settingsDigest(project);
  const outdated = listSandboxes(project).filter(
    (sandbox) => sandbox.state !== "discarded" && sandbox.settings !== settings,
  );
  return outdated.filter((sandbox) => sandbox.env.SANDBOX_DB_PATH === sandboxPaths(project, sandbox).fork);
}
