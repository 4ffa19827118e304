// Decides which limits a run has, from its request and the server's settings.
import type { Limits } from "../../protocol/limits.ts";
import { invalid } from "../../protocol/validate.ts";
import type { RunSettings } from "../settings.ts";
import { canMeasureMemory } from "./process-usage.ts";

export function requireLimitsAllowed(limits: Limits | undefined, { maxLimits }: RunSettings): void {
  const errors = (["memory_bytes", "disk_bytes"] as const)
    .filter((name) => (limits?.[name] ?? 0) > (maxLimits[name] ?? Infinity))
    .map((name) => ({ path: `/limits/${name}`, message: `must be at most ${maxLimits[name]} on this server` }));
  if (limits?.memory_bytes !== undefined && !canMeasureMemory()) {
    errors.push({ path: "/limits/memory_bytes", message: "can't be enforced, since this host does not report memory" });
  }
  if (errors.length > 0) throw invalid("The request", errors);
}

/** Infinity stands for no limit. */
export function limitsOf(limits: Limits | undefined, { defaultLimits, maxLimits }: RunSettings): Required<Limits> {
  const of = (name: keyof Limits): number => limits?.[name] ?? defaultLimits[name] ?? maxLimits[name] ?? Infinity;
  return { memory_bytes: of("memory_bytes"), disk_bytes: of("disk_bytes") };
}
