// The tools of `statebox mcp`. Each is one operation, with defaults that suit a model's context.

import type { Static, TObject, TSchema } from "@sinclair/typebox";
import { lossesOf } from "../changes/report/by-name.ts";
import { Strict } from "../protocol/schema.ts";
import type { ComparedSandbox, Comparison } from "../statebox/compare/comparison.ts";
import type { Context } from "../statebox/context.ts";
import { checkOperation } from "../statebox/operations/check.ts";
import { checkpointOperation } from "../statebox/operations/checkpoint.ts";
import { compareOperation } from "../statebox/operations/compare.ts";
import { createOperation } from "../statebox/operations/create.ts";
import { diffOperation } from "../statebox/operations/diff.ts";
import { listOperation } from "../statebox/operations/list.ts";
import { logOperation } from "../statebox/operations/log.ts";
import { migrateOperation } from "../statebox/operations/migrate.ts";
import type { InputOf, Operation } from "../statebox/operations/operation.ts";
import { promoteOperation } from "../statebox/operations/promote.ts";
import { rewindOperation } from "../statebox/operations/rewind.ts";
import { Flag, OptionalSandboxId, type SandboxView } from "../statebox/operations/schemas.ts";
import { showOperation } from "../statebox/operations/show.ts";
import { sqlOperation } from "../statebox/operations/sql.ts";
import { refusal } from "../statebox/project.ts";

export interface Tool {
  description: string;
  input: TObject;
  readOnly: boolean;
  /** Whether it can change the real database or branch. */
  destructive?: boolean;
  call(input: never, context: Context): Promise<object>;
}

const PATCH_BYTES = 12_000;
const MAX_ROWS = 200;

/** `shape` makes the reply from the operation's output. */
function tool<Input extends TObject, Output extends TSchema>(
  operation: Operation<Input, Output, object>,
  description: string,
  { shape, defaults }: { shape?(output: Static<Output>): object; defaults?: Partial<Static<Input>> } = {},
): Tool {
  async function call(input: InputOf<Input>, context: Context): Promise<object> {
    const output = await operation.run({ ...defaults, ...input }, context);
    return shape ? shape(output) : (output as object);
  }
  return { description, input: operation.input, readOnly: operation.readOnly, call };
}

/** A sandbox's variables may be secret, and would go to the model's provider. The rest is of no use to it. */
function brief(view: SandboxView): object {
  const { env, artifacts: _artifacts, baseline_sha256: _digest, purged: _purged, ...rest } = view;
  return { ...rest, port: env.PORT };
}

/** The verdicts of many sandboxes must fit in one reply. The diff and check tools have the details. */
function briefComparison({ sandboxes, ...rest }: Comparison): object {
  const briefly = ({ diff, checks, ...sandbox }: ComparedSandbox): object => ({
    ...sandbox,
    losses: diff && lossesOf(diff).losses,
    checks: checks.map(({ name, status, passed }) => ({ name, status, passed })),
  });
  return { sandboxes: sandboxes.map(briefly), ...rest };
}

export function listTools(allowPromote: boolean): Record<string, Tool> {
  return {
    list: tool(listOperation, "List the project's sandboxes, newest first.", {
      shape: (all) => ({ sandboxes: all.map(brief).reverse() }),
    }),
    create: tool(createOperation, "Make a sandbox: a git worktree and a fork of the database. Work in project_path.", {
      shape: brief,
    }),
    diff: tool(diffOperation, "Show what a sandbox changed in files, schema and rows, and what data that loses.", {
      shape: ({ sandbox: _sandbox, ...rest }) => rest,
      defaults: { patch_bytes: PATCH_BYTES },
    }),
    sql: tool(
      sqlOperation,
      `Query a sandbox's database, now or at ID:POINT. Only reads, unless write is true. ${MAX_ROWS} rows by default.`,
      { defaults: { max_rows: MAX_ROWS } },
    ),
    checkpoint: tool(checkpointOperation, "Record a sandbox's files and databases, to rewind to later."),
    log: tool(logOperation, "List a sandbox's checkpoints, newest first, with what each changed.", {
      shape: (log) => ({ ...log, steps: log.steps.toReversed() }),
    }),
    rewind: tool(rewindOperation, "Take a sandbox's files and data back to a checkpoint. The present is saved first.", {
      shape: brief,
    }),
    migrate: tool(migrateOperation, "Run the pending migrations on a sandbox's database, and record them.", {
      shape: brief,
    }),
    check: tool(checkOperation, "Run the project's checks on a throwaway copy of a sandbox."),
    compare: tool(compareOperation, "Set sandboxes side by side: changes, losses, checks, and whether each can land.", {
      shape: briefComparison,
    }),
    promote: promoteTool(allowPromote),
  };
}

function promoteTool(isAllowed: boolean): Tool {
  const dry_run = Flag(isAllowed ? "False lands it. True by default" : "Must be true here, as it is by default");
  const input = Strict({ ...promoteOperation.input.properties, id: OptionalSandboxId, dry_run });
  return {
    description: isAllowed
      ? "Rehearse landing a sandbox. With dry_run false, merge its code and migrate the real database."
      : "Rehearse landing a sandbox on copies, and say whether promote would accept it. Only the user can land it.",
    input,
    // Even a rehearsal runs the sandbox's own code.
    readOnly: false,
    destructive: isAllowed,
    async call({ id: typed, dry_run = true, ...rest }: Static<typeof input>, context) {
      const { id, origin } = await showOperation.run({ id: typed }, context);
      if (!dry_run && !isAllowed) {
        const message = "This server was started without --allow-promote, so it only rehearses.";
        throw refusal("promote_not_allowed", message, `Ask the user to run: statebox promote ${id}`);
      }
      // The flag is the user's yes to a promote, but not to running code that came from another machine.
      const isAgreed = !dry_run && origin === "local";
      const reporter = isAgreed ? { ...context.reporter, async confirm(): Promise<void> {} } : context.reporter;
      return brief(await promoteOperation.run({ ...rest, id, dry_run }, { ...context, reporter, despiteTurn: true }));
    },
  };
}
