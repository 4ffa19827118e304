// `statebox migrate`: brings a sandbox's database up to date with its migrations, and records that.
import { existsSync, lstatSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { liveChanges } from "../../changes/changes.ts";
import type { Checkout } from "../../git/tree.ts";
import { despiteFilters } from "../../git/worktree.ts";
import type { Warning } from "../../protocol/schema.ts";
import { type MigrationPlan, planMigrations } from "../adapters/plan.ts";
import type { Sandbox } from "../ledger/records.ts";
import { type Project, refusal } from "../project.ts";
import { refuseUnsettled } from "../sandboxes/finalize.ts";
import { forkIsInPlace } from "../sandboxes/forks.ts";
import { claimSandbox, refuseDiscarded, sandboxPaths } from "../sandboxes/lookup.ts";
import { filesSiteOf, requireCheckout } from "../sandboxes/on-disk.ts";
import { baselineOf } from "../sandboxes/snapshots.ts";
import { adoptStraysOrRefuse } from "../sandboxes/strays.ts";
import type { Claims } from "./claims.ts";
import { type MigrationFile, migrationsSinceBaseline, readMigrationFiles } from "./files.ts";
import { mainFork } from "./record.ts";
import { type Applied, applySqlFiles, type ForkToMigrate } from "./run-files.ts";
import { applyWithTool } from "./run-tool.ts";

export interface Migrated extends Applied {
  warnings: Warning[];
  sandbox: Sandbox;
  /** Null where statebox runs the SQL files itself. */
  command: string | null;
}

export async function migrate(project: Project, id: string, claims: Claims): Promise<Migrated> {
  using claim = await claimSandbox(project, id);
  return await migrateClaimed(project, claim.sandbox, claims);
}

/** For a caller that holds the sandbox's lock. */
export async function migrateClaimed(opened: Project, sandbox: Sandbox, claims: Claims): Promise<Migrated> {
  const errands = sandbox.origin === "confined" ? await import("../confine/errand.ts") : undefined;
  const project = { ...opened, confinedShell: await errands?.confinedShell(opened, sandbox) };
  const checkout = await usableCheckout(project, sandbox);
  const { fork, folder } = sandboxPaths(project, sandbox);
  const baseline = baselineOf(project, sandbox);
  const { plan, files } = await findMigrations(project, sandbox, checkout, baseline);
  const warnings: Warning[] = [];
  const warn = (warning: Warning): void => {
    warnings.push(warning);
    project.reporter.warn(warning);
  };
  plan.warnings.forEach(warn);

  const scratch = join(folder, "migrate");
  const clear = (): void => rmSync(scratch, { recursive: true, force: true });
  clear();
  mkdirSync(scratch);
  try {
    const { worktree } = checkout;
    const job: ForkToMigrate = { name: mainFork(sandbox.id), fork, baseline, worktree, scratch, files, claims, warn };
    const applied = await (plan.command === null
      ? applySqlFiles(project, job)
      : applyWithTool(project, sandbox, plan, job));
    return { ...applied, warnings, sandbox, command: plan.command };
  } finally {
    clear();
  }
}

async function usableCheckout(project: Project, sandbox: Sandbox): Promise<Checkout> {
  const { id } = sandbox;
  refuseDiscarded(sandbox);
  const checkout = requireCheckout(project, sandbox);
  await refuseUnsettled(project, sandbox, checkout);
  const { fork } = sandboxPaths(project, sandbox);
  await adoptStraysOrRefuse(project, sandbox, "migrated");
  // A link in the fork's place could lead to the real database.
  if (!existsSync(fork) || !forkIsInPlace(project, sandbox) || !lstatSync(fork).isFile()) {
    throw refusal(
      "database_missing",
      `The database of ${id} is gone, or is now a link: ${fork}.`,
      "Make a new sandbox.",
    );
  }
  return checkout;
}

async function findMigrations(
  project: Project,
  sandbox: Sandbox,
  checkout: Checkout,
  baseline: string,
): Promise<{ plan: MigrationPlan; files: MigrationFile[] }> {
  const { worktree } = checkout;
  const site = await filesSiteOf(project, sandbox, checkout);
  const changes = await despiteFilters(checkout, project.reporter.warn, (usable) =>
    liveChanges({ ...site, checkout: usable }, { patchBytes: 0 }),
  );
  const branch = sandbox.base_branch ?? "the base branch";
  const plan = planMigrations(project, changes.files, branch, { worktree, database: baseline });
  const synced = await migrationsSinceBaseline(project, sandbox, site.baseCommit);
  return { plan, files: readMigrationFiles(worktree, { synced, own: plan.files, byTool: plan.command !== null }) };
}
