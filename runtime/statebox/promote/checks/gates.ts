// The gates: what migrations did to a database that nobody may have meant. `judge` finds it, and `enforce` decides
// what the user's flags let through. They are separate because the same findings are made three times: on a rehearsed
// copy, in the open transaction on the real database, and after a migration command has run for real.

import type { Connection } from "../../../database/connection.ts";
import { findBrokenKeys } from "../../../database/loss/foreign-keys.ts";
import { findLosses } from "../../../database/loss/losses.ts";
import { IS_CERTAIN, type Loss, type LossScope, lossCode } from "../../../database/loss/types.ts";
import { BEFORE, readVersions } from "../../../database/loss/versions.ts";
import { readStructure, type Structure } from "../../../database/structure.ts";
import type { Code } from "../../../protocol/codes/catalog.ts";
import { TasukuError } from "../../../protocol/errors.ts";
import type { Warning } from "../../../protocol/schema.ts";
import { shellQuote } from "../../../protocol/wording.ts";
import { MAIN } from "../../databases.ts";
import { findNamed, nameOfLoss } from "./accept-loss.ts";
import { findDrift } from "./drift.ts";

export interface Finding {
  code: Code;
  /** False if it is only a warning. */
  blocks: boolean;
  /** A clause without a full stop, such as "column users.email is dropped, with its 2 values". */
  message: string;
  /** Unset for the main database. */
  database?: string | undefined;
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
  const versions = readVersions(db, scope);
  const { losses, renames } = findLosses(versions);
  return [
    ...findBrokenKeys(versions, renames).map((key): Finding => ({ code: "foreign_key_broken", blocks: true, ...key })),
    ...drift.map((message): Finding => ({ code: "schema_drift", blocks: true, message })),
    ...losses.map(asFinding),
  ];
}

/** Says which database the findings are about, unless that is the main one. */
export function findingsIn(database: string, findings: Finding[]): Finding[] {
  if (database === MAIN) return findings;
  return findings.map((finding) => ({ ...finding, database, message: `${finding.message} (database ${database})` }));
}

function asFinding({ kind, ...loss }: Loss): Finding {
  return { code: lossCode(kind), blocks: IS_CERTAIN[kind], ...loss };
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
  /** True once the real database has the result: the error is then a failure, and only a loss can still be accepted. */
  hasLanded?: boolean | undefined;
}

/** Returns the warnings, with one for each finding that a flag let through. Throws if any other finding blocks. */
export function enforce(findings: Finding[], allowances: Allowances, occasion: Occasion): Warning[] {
  const { allowDrift, allowDataLoss, acceptLoss = [] } = allowances;
  const losses = findings.filter(({ code }) => code === "data_loss");
  const allowed = new Set([
    ...(allowDrift ? findings.filter(({ code }) => code === "schema_drift") : []),
    ...(allowDataLoss ? losses : acceptLoss.flatMap((typed) => findNamed(typed, losses))),
  ]);
  const unmatched = acceptLoss
    .filter((typed) => findNamed(typed, losses).length === 0)
    .map((typed): Warning => ({ code: "loss_not_found", message: `${acceptFlag(typed)} matches no loss.` }));
  const blocking = findings.filter((finding) => finding.blocks && !allowed.has(finding));
  const [first] = blocking;
  if (!first) return [...findings.map(asWarning), ...unmatched];

  const { id, opening, closing, hint, hasLanded } = occasion;
  // A warning often explains a refusal, as a misspelt name does a column that collapsed.
  const listed = [...blocking, ...findings.filter(({ blocks }) => !blocks)];
  const list = listed.map(({ blocks, message }) => `\n  - ${blocks ? "" : "(warning) "}${message}`).join("");
  const fixable = blocking.filter(({ code }) => !hasLanded || code === "data_loss");
  const ownHints = [...unmatched.map(({ message }) => message), ...fixable.map((one) => hintFor(one, id, losses))];
  const hints = new Set([...ownHints, hint].flatMap((text) => text?.split("\n") ?? []));
  throw new TasukuError(first.code, `${opening}${list}\n${closing}`, {
    hint: [...hints].join("\n") || undefined,
    kind: hasLanded ? "failed" : "refused",
  });
}

function asWarning({ code, blocks, message }: Finding): Warning {
  return { code, message: blocks ? `Allowed: ${message}.` : `In the migrations, ${message}.` };
}

const acceptFlag = (name: string): string => `--accept-loss ${shellQuote(name)}`;

function hintFor({ code, hint }: Finding, id: string, losses: Finding[]): string | undefined {
  if (code === "foreign_key_broken") return "Fix the migration in the sandbox.";
  if (code === "schema_drift") {
    return `Fix the migrations in the sandbox (statebox sync ${id} brings in newer ones), or pass --allow-drift.`;
  }
  if (code !== "data_loss") return hint;
  // Those that were accepted already are listed too, so that the flags are complete as they are pasted.
  const flags = new Set(losses.map((loss) => acceptFlag(nameOfLoss(loss))));
  return `If the loss is meant, pass ${[...flags].join(" ")} (or --allow-data-loss, for any loss).`;
}
