// What a sandbox changed. The diff is computed from its worktree and fork while they exist, and
// otherwise read from the artifacts that the last finalize or discard saved.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { FROZEN_DIFF, readFrozenChanges, toDiff } from "../../changes/artifacts.ts";
import { liveChanges, type SandboxChanges } from "../../changes/changes.ts";
import type { PatchText } from "../../git/changes.ts";
import { despiteFilters } from "../../git/worktree.ts";
import {
  type Changes,
  changesByDatabase,
  type DatabaseChange,
  type Diff,
  mapDatabases,
  type NamedChange,
} from "../../protocol/diff.ts";
import { TasukuError } from "../../protocol/errors.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { forksChangedSince } from "./forks.ts";
import { sandboxPaths } from "./lookup.ts";
import { intactCheckout, siteOf, unseenWorkWarnings } from "./on-disk.ts";
import { strayDatabases } from "./strays.ts";

export interface DiffRequest {
  samples?: number | undefined;
  /** 0 skips the patch. */
  patchBytes: number;
}

/** The sandbox's changes as they are now, or undefined if its worktree is gone. Writes nothing. */
export async function currentChanges(
  project: Project,
  sandbox: Sandbox,
  { samples, patchBytes }: DiffRequest,
): Promise<SandboxChanges | undefined> {
  const checkout = sandbox.state === "discarded" ? undefined : intactCheckout(project, sandbox);
  if (!checkout) return undefined;
  const site = await siteOf(project, sandbox, checkout, samples);
  const changes = await despiteFilters(checkout, project.reporter.warn, (usable) =>
    liveChanges({ ...site, checkout: usable }, { patchBytes }),
  );
  return { ...changes, warnings: [...changes.warnings, ...(await unseenWorkWarnings(project, sandbox, checkout))] };
}

function wasEditedSinceFinalize(project: Project, sandbox: Sandbox, changes: SandboxChanges): boolean {
  const { artifacts } = sandboxPaths(project, sandbox);
  if (changes.tree !== sandbox.final_tree) return true;
  const wasMadeAnew = strayDatabases(project, sandbox).some(({ obstacle }) => !obstacle);
  if (!wasMadeAnew && !forksChangedSince(project, sandbox, sandbox.final_fingerprint)) return false;
  if (!existsSync(join(artifacts, FROZEN_DIFF))) return true;
  // The file also changes when a reader checkpoints the WAL, so compare the content.
  const frozen = readFrozenChanges(artifacts);
  return !Bun.deepEquals(comparable(frozen, changes), comparable(changes, frozen));
}

/** The databases that changed in `one`, with no more samples than `other` has. */
function comparable(one: Changes, other: Changes): NamedChange[] {
  const theirs = changesByDatabase(other);
  return changesByDatabase(one)
    .filter(({ schema, tables }) => schema.length + tables.length > 0)
    .map(({ name, schema, tables }) => {
      const counterparts = theirs.find((database) => database.name === name)?.tables;
      const cut = tables.map((table, at) => ({
        ...table,
        samples: table.samples.slice(0, counterparts?.[at]?.samples.length),
      }));
      return { name, schema, tables: cut };
    });
}

function withFewerSamples(database: DatabaseChange, samples: number | undefined): DatabaseChange {
  const cut = <Table extends { samples: unknown[] }>(table: Table): Table => ({
    ...table,
    samples: table.samples.slice(0, samples),
  });
  const { tables, renamed_rows, row_context } = database;
  return {
    ...database,
    tables: tables.map(cut),
    ...(renamed_rows && { renamed_rows: renamed_rows.map(cut) }),
    ...(row_context && { row_context: row_context.map(cut) }),
  };
}

export async function diffSandbox(
  project: Project,
  sandbox: Sandbox,
  request: DiffRequest,
): Promise<{ diff: Diff; patch: PatchText }> {
  const { id, state } = sandbox;
  const changes = await currentChanges(project, sandbox, request);
  if (changes) {
    // If nothing was edited, this equals the saved diff, but can have any number of samples.
    const live = state === "active" || wasEditedSinceFinalize(project, sandbox, changes);
    const isComparable = changes.databaseCompared || changes.tree !== sandbox.final_tree || state === "active";
    if (isComparable) return { diff: toDiff(changes, { id, state, live }), patch: changes.patch };
  }
  const { artifacts } = sandboxPaths(project, sandbox);
  if (state === "active" || !existsSync(join(artifacts, FROZEN_DIFF))) {
    if (state === "discarded")
      throw new TasukuError("diff_unavailable", `${id} was discarded, and nothing of it was kept.`);
    const hint = `statebox finalize ${id} takes what its branch and database hold; statebox discard ${id} removes it.`;
    throw new TasukuError("worktree_missing", `The worktree of ${id} is gone.`, { hint });
  }
  const frozen = readFrozenChanges(artifacts);
  const sampled = mapDatabases(frozen, (database) => withFewerSamples(database, request.samples));
  const file = Bun.file(join(artifacts, "files.diff"));
  const truncated = request.patchBytes > 0 && file.size > request.patchBytes;
  const text = request.patchBytes > 0 && file.size > 0 ? await file.slice(0, request.patchBytes).text() : "";
  const patch = { text: truncated ? text.slice(0, text.lastIndexOf("\n") + 1) : text, truncated };
  return { diff: toDiff({ ...frozen, ...sampled }, { id, state, live: false }), patch };
}
