import { AREAS, type Code } from "../../protocol/codes/catalog.ts";
import type { Warning } from "../../protocol/schema.ts";

export interface Finding {
  code: Code;
  message: string;
  fix: string;
  /** A problem makes a promote fail or miss its aim. A warning may be as the user wants it. */
  severity: "problem" | "warning";
}

/** The catalog's remedy, for what brings no fix of its own. */
function remedyFor(code: string): string {
  const remedies = AREAS.flatMap(({ codes }) => Object.entries<{ remedy: string }>(codes));
  return remedies.find(([name]) => name === code)?.[1].remedy.replaceAll("`", "") ?? "";
}

export function problem(code: Code, message: string, fix = remedyFor(code)): Finding {
  return { code, message, fix, severity: "problem" };
}

export function warning(code: Code, message: string, fix = remedyFor(code)): Finding {
  return { code, message, fix, severity: "warning" };
}

export const fromWarning = ({ code, message }: Warning): Finding => warning(code as Code, message);
