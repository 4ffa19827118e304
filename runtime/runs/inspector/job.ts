// What the server asks of the inspector, on its input, and what it gets back, on its output.
import { Type } from "@sinclair/typebox";
import type { Outcome } from "../../changes/artifacts.ts";
import type { SandboxSite } from "../../changes/changes.ts";
import { FileChange, SchemaChange, TableChange } from "../../protocol/diff.ts";
import { Nullable, Warning } from "../../protocol/schema.ts";
import type { SecretMarks } from "../../secrets/marks.ts";

/** The secrets themselves, or, after a crash, the means to recognise them. */
export type Secrets = { spellings: string[] } | { marks: SecretMarks; key: string };

export interface FinalizeJob {
  folder: string;
  outcome: Outcome;
  outputs: { globs: string[]; maxFiles: number; maxBytes: number };
  maxArtifactBytes: number;
}

export interface InspectorJob {
  site: SandboxSite;
  secrets: Secrets;
  /** Without it, the job is a live diff. */
  finalize?: FinalizeJob | undefined;
}

/** The inspector reads what the run controls, so its answer is checked like any other input. */
export const Inspection = Type.Object({
  changes: Type.Object({
    files: Type.Array(FileChange),
    schema: Type.Array(SchemaChange),
    tables: Type.Array(TableChange),
    warnings: Type.Array(Warning),
  }),
  head_commit: Nullable(Type.String({ pattern: "^[0-9a-f]{40,64}$" })),
  withheld: Type.Array(Type.String()),
  /** What went wrong outside the diff itself. */
  warnings: Type.Array(Warning),
});
export type Inspection = typeof Inspection.static;

export const InspectorReply = Type.Union([Inspection, Type.Object({ error: Warning })]);
