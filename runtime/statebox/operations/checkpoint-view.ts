// A checkpoint in the form that operations return.
import { Type } from "@sinclair/typebox";
import { Summary } from "../../protocol/diff.ts";
import { Count, Nullable, Warning } from "../../protocol/schema.ts";
import type { Checkpoint } from "../ledger/checkpoints.ts";

export const Point = Type.String({ description: "A checkpoint's number or name, 0 for the start, or now" });

export const CheckpointView = Type.Object({
  sandbox: Type.String(),
  number: Count,
  name: Nullable(Type.String({ description: "The latest of its names" })),
  message: Nullable(Type.String()),
  created_at: Type.String(),
  summary: Summary,
  warnings: Type.Optional(Type.Array(Warning, { description: "What the summary leaves out; absent when nothing" })),
});
export type CheckpointView = typeof CheckpointView.static;

export function checkpointView({
  sandbox_id,
  number,
  names,
  message,
  created_at,
  changes,
}: Checkpoint): CheckpointView {
  const { summary, warnings } = changes;
  const view = { sandbox: sandbox_id, number, name: names.at(-1) ?? null, message, created_at, summary };
  return warnings.length > 0 ? { ...view, warnings } : view;
}
