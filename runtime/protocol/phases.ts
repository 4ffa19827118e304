// A run goes through setup, its command and its checks. Each has its own secrets and egress rules.
import type { EgressPolicy, RunRequest } from "./request.ts";

export type Phase = "setup" | "command" | "checks";

export function secretsOf(request: RunRequest, phase: Phase): Record<string, string> {
  const { secrets = {}, setup_secrets: shared = [], setup_only_secrets: setupOnly = [] } = request;
  if (phase === "checks") return {};
  const isGiven = (name: string): boolean =>
    phase === "setup" ? shared.includes(name) || setupOnly.includes(name) : !setupOnly.includes(name);
  return Object.fromEntries(Object.entries(secrets).filter(([name]) => isGiven(name)));
}

export function egressOf({ egress, setup_egress }: RunRequest, phase: Phase): EgressPolicy {
  return (phase === "setup" ? setup_egress : undefined) ?? egress ?? { tier: "none" };
}
