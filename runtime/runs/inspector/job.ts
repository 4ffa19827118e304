// The messages between the server and the inspector process: the job on its stdin, and the reply on
// its stdout.
import { Type } from "@sinclair/typebox";
import type { Outcome } from "../../changes/artifacts.ts";
import type { SandboxSite } from "../../changes/changes.ts";
import { FileChange, OtherDatabases, SchemaChange, TableChange } from "../../protocol/diff.ts";
import { Nullable, Warning } from "../../protocol/schema.ts";
import type { SecretMarks } from "../../secrets/marks.ts";

/**
 * The run's secrets or, after a server crash, keyed hashes that recognise them (see
 * secrets/marks.ts).
 */
export type Secrets = { spellings: string[] } | { marks: SecretMarks; key: string };

export function knownSpellings(secrets: Secrets): Buffer[] {
  return "spellings" in secrets ? secrets.spellings.map((spelling) => Buffer.from(spelling)) : [];
}

export interface FinalizeJob {
  folder: string;
  outcome: Outcome;
  outputs: { globs: string[]; maxFiles: number; maxBytes: number };
  maxArtifactBytes: number;
}

export interface RunSite extends SandboxSite {
  /** Worktree paths to treat as if .gitignore named them. */
  ignored: string[];
  /** Whether the repository had submodules when the run began, fetched or not. */
  hasSubmodules: boolean;
  hasLfs: boolean;
  /** The object folders of the submodules' mirrors. A commit found there counts as published. */
  submoduleObjects: string[];
}

export interface InspectorJob {
  site: RunSite;
  /** Holds the forks that are not in the worktree. */
  databaseFolder: string;
  secrets: Secrets;
  /** Without it, the job is a live diff. */
  finalize?: FinalizeJob | undefined;
}

/**
 * The inspector reads files that the run controls, so its reply is validated like any untrusted
 * input.
 */
export const Inspection = Type.Object({
  changes: Type.Object({
    files: Type.Array(FileChange),
    schema: Type.Array(SchemaChange),
    tables: Type.Array(TableChange),
    databases: Type.Optional(OtherDatabases),
    warnings: Type.Array(Warning),
  }),
  head_commit: Nullable(Type.String({ pattern: "^[0-9a-f]{40,64}$" })),
  withheld: Type.Array(Type.String()),
  /** Warnings about the artifacts. Those about the diff are in `changes`. */
  warnings: Type.Array(Warning),
});
export type Inspection = typeof Inspection.static;

/** The other kind of job: one file of a run that is still active. */
export interface FileJob {
  worktree: string;
  path: string;
}

export const FileReply = Type.Object({ base64: Type.String() });
export type FileReply = typeof FileReply.static;

export const FailureReply = Type.Object({ error: Warning });
