import { InvalidArgumentError, Option } from "commander";
import { type CommandTree, ID, YES } from "./declare.ts";

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

function duration(text: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?([smhdw])$/.exec(text === "0" ? "0s" : text) ?? [];
  if (amount === undefined) throw new InvalidArgumentError("Give a number and a unit (s, m, h, d or w), such as 7d.");
  return Number(amount) * (UNIT_MS[unit] ?? 0);
}

function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Give a whole number, such as 2.");
  return Number(text);
}

export function declareCleanup({ program, sandbox, add }: CommandTree): void {
  add(program, "warm", "Prepare spare worktrees, so that the next creates are faster", () => import("../warm.ts"), [
    "warm",
    "warm 3",
  ]).argument("[n]", "how many; 0 removes them (default: worktree.spares, or 1)", wholeNumber);
  for (const parent of [program, sandbox]) {
    add(
      parent,
      "discard",
      "Remove a sandbox's worktree, branch and database, saving its work first",
      () => import("../discard.ts"),
      ["discard foo", "discard foo --purge"],
    )
      .argument("<id>", ID)
      .option("--purge", "save nothing, and remove its artifacts too")
      .option("--force", "even while a command runs in it");
  }
  add(
    program,
    "prune",
    "Discard old sandboxes, and drop unnamed baselines that nothing uses",
    () => import("../prune.ts"),
    ["prune --older-than 7d --dry-run", "prune --compact"],
  )
    .addOption(
      new Option("--older-than <age>", "a number and a unit: s, m, h, d or w")
        .argParser(duration)
        .default(duration("7d"), "7d"),
    )
    .option("--dry-run", "only say what would go")
    .option("--force", "also active sandboxes that have changes")
    .option("--compact", "keep automatic snapshots and discarded forks as differences");
  add(program, "reset", "Wipe all sandboxes; never the real database", () => import("../reset.ts"), [
    "reset",
    "reset --all --yes",
  ])
    .option("--all", "baselines and snapshots too")
    .option("--force", "even while a command runs in one")
    .option(...YES);
}
