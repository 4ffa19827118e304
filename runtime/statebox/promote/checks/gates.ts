// The gates: what migrations did to a database that nobody may have meant. `judge` finds it, and `enforce` decides
// what the user's flags let through. They are separate because the same findings are made three times: on a rehearsed
// copy, in the open transaction on the real database, and after a migration command has run for real.

import type { Connection } from "../../../database/connection.ts";
import { BEFORE, findBrokenKeys, findDataLoss, type LossScope } from "../../../database/loss.ts";
import { readStructure, type Structure } from "../../../database/structure.ts";
import type { Code } from "../../../protocol/codes/catalog.ts";
import { TasukuError } from "../../../protocol/errors.ts";
import type { Warning } from "../../../protocol/schema.ts";
import { findDrift } from "./drift.ts";

export interface Finding {
  code: Code;
  /** False if it is only a warning. */
  blocks: boolean;
  /** A clause without a full stop, such as "column users.email is dropped, with its 2 values". */
  message: string;
  table?: string | undefined;
  column?: string | undefined;
  count?: number | undefined;
  /** What to do about it, for a finding of another check than `judge`. */
  hint?: string | undefined;
}

export interface Scope extends LossScope {
  /** The schema that the sandbox began with, and the one that it has now. Without them, drift is not checked. */
  sandbox: { baseline: Structure; fork: Structure } | undefined;
}

/**
 * `db` has the result as `main`, committed or not, and the earlier state attached as `before`. Only reads.
 * The app may be locked out meanwhile, so it reads rows only where `scope` says that they may have changed.
 */
export function judge(db: Connection, scope: Scope): Finding[] {
  const { sandbox, isBookkeeping } = scope;
  const drift = sandbox
    ? findDrift({
        baseline: sandbox.baseline,
        sandbox: sandbox.fork,
        before: readStructure(db, isBookkeeping, BEFORE),
        after: readStructure(db, isBookkeeping),
      })
    : [];
  return [
    ...findBrokenKeys(db, scope).map((message) => ({ code: "foreign_key_broken" as const, blocks: true, message })),
    ...drift.map((message) => ({ code: "schema_drift" as const, blocks: true, message })),
    ...findDataLoss(db, scope).map((message) => ({ code: "data_loss" as const, blocks: true, message })),
  ];
}

export interface Allowances {
  allowDrift?: boolean | undefined;
  allowDataLoss?: boolean | undefined;
  /** Each is `TABLE` or `TABLE.COLUMN`. */
  acceptLoss?: string[] | undefined;
}

export interface Occasion {
  /** The sandbox's id, for the commands in hints. */
  id: string;
  /** Comes before the list of findings, such as "Rehearsed on a copy of the real database:". */
  opening: string;
  /** Comes after it, such as "Nothing was changed." */
  closing: string;
  /** Follows the findings' own hints. */
  hint?: string | undefined;
  /** True once the real database has the result: the error is then a failure, and only `hint` says what to do. */
  hasLanded?: boolean | undefined;
}

/** Returns the warnings, with one for each finding that a flag let through. Throws if any other finding blocks. */
export function enforce(findings: Finding[], allowances: Allowances, occasion: Occasion): Warning[] {
  const blocking = findings.filter((finding) => finding.blocks && !isAllowed(finding, allowances));
  const [first] = blocking;
  if (!first) {
    return findings.map(({ code, blocks, message }) => ({ code, message: `${blocks ? "Allowed: " : ""}${message}.` }));
  }
  const { id, opening, closing, hint, hasLanded } = occasion;
  const list = blocking.map(({ message }) => `\n  - ${message}`).join("");
  const ownHints = hasLanded ? [] : blocking.map((finding) => hintFor(finding, id));
  const hints = new Set([...ownHints, hint].flatMap((text) => text?.split("\n") ?? []));
  throw new TasukuError(first.code, `${opening}${list}\n${closing}`, {
    hint: [...hints].join("\n") || undefined,
    kind: hasLanded ? "failed" : "refused",
  });
}

function isAllowed({ code }: Finding, { allowDrift, allowDataLoss }: Allowances): boolean {
  return Boolean(code === "schema_drift" ? allowDrift : code === "data_loss" && allowDataLoss);
}

function hintFor({ code, hint }: Finding, id: string): string | undefined {
  if (code === "foreign_key_broken") return "Fix the migration in the sandbox.";
  if (code === "data_loss") return "If the loss is meant, pass --allow-data-loss.";
  if (code !== "schema_drift") return hint;
  return `Fix the migrations in the sandbox (statebox sync ${id} brings in newer ones), or pass --allow-drift.`;
}
