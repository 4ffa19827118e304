// The parts of inputs and outputs that several operations share.
import { Type } from "@sinclair/typebox";
import { Count, Nullable, OneOf, Sha256 } from "../../protocol/schema.ts";
import { STATES } from "../ledger/records.ts";

export const SandboxId = Type.String({ description: "A sandbox's id, or a unique start of it" });
export const OptionalSandboxId = Type.Optional(
  Type.String({ description: "A sandbox's id, or a unique start of it. Inside a sandbox, that one by default" }),
);
export const Against = Type.Optional(
  Type.String({ description: "Another sandbox to compare with, as ID or ID:POINT, in place of the base" }),
);
export const SnapshotName = Type.String({ description: "A snapshot's name, or the start of its digest" });
export const CommandLine = Type.Array(Type.String(), { minItems: 1, description: "A program and its arguments" });
export const Names = Type.Array(Type.String());
export const Variables = Type.Record(Type.String(), Type.String());

export function Flag(description: string) {
  return Type.Optional(Type.Boolean({ description }));
}

export const creationFields = {
  name: Type.Optional(Type.String({ description: "The sandbox's id; made up if not given" })),
  from: Type.Optional(Type.String({ description: "The branch, commit or ID:POINT to start from; HEAD if not given" })),
  snapshot: Type.Optional(Type.String({ description: "The snapshot to fork; the real database if not given" })),
};

export const claimFields = {
  ran: Type.Optional(Type.Array(Type.String(), { description: "Migration files that were run by hand" })),
  not_ran: Type.Optional(Type.Array(Type.String(), { description: "Migration files that have not been run" })),
};

export const DatabasePaths = Type.Record(Type.String(), Type.Object({ db_path: Type.String() }), {
  description: "The databases besides the main one, by name",
});
export type DatabasePaths = typeof DatabasePaths.static;

export const SandboxView = Type.Object({
  id: Type.String(),
  state: OneOf("creating", ...STATES),
  branch: Type.String(),
  base_branch: Nullable(Type.String()),
  base_commit: Type.String(),
  worktree_path: Type.String(),
  project_path: Type.String({ description: "The project's folder in the worktree" }),
  db_path: Type.String(),
  databases: DatabasePaths,
  env: Variables,
  created_at: Type.String(),
  finished_at: Nullable(Type.String()),
  command: Nullable(Names),
  exit_code: Nullable(Type.Integer()),
  artifacts: Type.Record(Type.String(), Type.String(), { description: "Each file's path, by its name" }),
  baseline_sha256: Nullable(Sha256),
  origin: OneOf("local", "remote", "confined"),
  running: Type.Boolean(),
  purged: Type.Boolean(),
});
export type SandboxView = typeof SandboxView.static;

export const SnapshotView = Type.Object({
  compacted: Type.Boolean({
    description: "Whether it was moved into the checkpoints' store, so that `path` is no file",
  }),
  name: Nullable(Type.String()),
  digest: Type.String({ description: "Of all its databases. With only one, the same as sha256" }),
  sha256: Sha256,
  bytes: Count,
  created_at: Type.String(),
  path: Type.String(),
  databases: Type.Record(Type.String(), Type.Object({ sha256: Sha256, path: Type.String() }), {
    description: "The databases besides the main one, by name",
  }),
});
export type SnapshotView = typeof SnapshotView.static;

export const RowCounts = Type.Array(
  Type.Object({
    database: Type.Optional(Type.String()),
    name: Type.String(),
    inserted: Count,
    updated: Count,
    deleted: Count,
  }),
);
