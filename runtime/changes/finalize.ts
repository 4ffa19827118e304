// Finalizing a sandbox, for both statebox and the server: commit any uncommitted work, and write
// what changed as artifacts.

import { mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { writePatch } from "../git/changes.ts";
import { commitWork } from "../git/commit.ts";
import { plaintextInCommits, refusePlaintextTree } from "../git/encryption.ts";
import { EMPTY_TREE } from "../git/tree.ts";
import type { Code } from "../protocol/codes/catalog.ts";
import type { Warning } from "../protocol/schema.ts";
import { someOf } from "../protocol/wording.ts";
import { type Outcome, writeChangeArtifacts } from "./artifacts.ts";
import { type SandboxChanges, type SandboxSite, withChanges } from "./changes.ts";

export interface FinalizeOptions {
  /** The commit that the sandbox has checked out, if it still has one. */
  head: string | null;
  /** Where the artifacts go. The caller adds metadata.json. */
  folder: string;
  outcome: Outcome;
  /**
   * Called with the commit that holds all the work, before any artifact is written. Finalize itself
   * moves no ref.
   */
  onCommit?: ((commit: string) => Promise<void>) | undefined;
  /** For a server, which has no keys: warns of files that git-crypt should encrypt, instead of refusing. */
  allowPlaintext?: boolean | undefined;
  /** For statebox, which knows the project's migration tool: the page's warnings about migrations. */
  reviewMigrations?: ((changes: SandboxChanges) => Warning[]) | undefined;
  maxArtifactBytes?: number | undefined;
}

export interface Finalized {
  /** Descends from the base. It is the base itself if nothing changed. */
  headCommit: string | null;
  changes: SandboxChanges;
}

/** As much of the patch as the report can show. */
const REPORT_PATCH_BYTES = 8 * 1024 * 1024;

export function finalizeSandbox(site: SandboxSite, options: FinalizeOptions): Promise<Finalized> {
  const { head, folder, outcome, maxArtifactBytes: maxBytes } = options;
  return withChanges(site, { keepObjects: true, patchBytes: REPORT_PATCH_BYTES }, async (changes, { tree, reader }) => {
    const message = `Work of sandbox ${outcome.id}`;
    const { baseCommit: base } = site;
    if (!options.allowPlaintext) await refusePlaintextTree(head ?? base ?? EMPTY_TREE, tree, reader);
    const headCommit = await commitWork({ tree, base, head, message }, reader);
    if (options.allowPlaintext && headCommit !== null && headCommit !== base) {
      changes.warnings.push(...plaintextWarnings(await plaintextInCommits(base, headCommit, reader)));
    }
    if (headCommit !== null) await options.onCommit?.(headCommit);

    mkdirSync(folder, { recursive: true });
    const path = join(folder, "files.diff.tmp");
    if (await writePatch(site.baseCommit ?? EMPTY_TREE, tree, { path, maxBytes }, reader)) {
      renameSync(path, join(folder, "files.diff"));
    } else changes.warnings.push(artifactTooLarge("files.diff"));
    const warnings = options.reviewMigrations?.(changes);
    await writeChangeArtifacts(folder, changes, outcome, warnings && { warnings, reader: "statebox" });
    return { headCommit, changes };
  });
}

function plaintextWarnings(paths: string[]): Warning[] {
  const message = `The host's commits hold the plaintext of files that git-crypt should encrypt: ${someOf(paths)}.`;
  return paths.length > 0 ? [{ code: "unencrypted_file", message }] : [];
}

export function artifactTooLarge(name: string): { code: Code; message: string } {
  return { code: "artifact_too_large", message: `${name} was not kept: it is over the limit for artifacts.` };
}
