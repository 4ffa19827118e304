// A run's network and secrets in each isolation mode. Only with `enforce` does this server stand
// between the run and the outside.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { quietNodeOptions, writeNodePreload } from "../../egress/node-warning.ts";
import type { RunNetwork } from "../../egress/run-network.ts";
import type { IsolationMode } from "../../protocol/health.ts";
import { secretsOf } from "../../protocol/phases.ts";
import type { RunRequest } from "../../protocol/request.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { Engine } from "../engine.ts";
import type { RunEntry } from "../storage/run-record.ts";
import { recordEgress } from "./egress-record.ts";

export type Network = Omit<RunNetwork, "confinement"> & Partial<Pick<RunNetwork, "confinement">>;

export async function openNetwork(
  {
    engine,
    entry,
    request,
    secrets,
  }: { engine: Engine; entry: RunEntry; request: RunRequest; secrets: readonly Buffer[] },
  ownPort: number,
): Promise<Network> {
  const { isolation, egressPrivate, extraCaFile } = engine.settings;
  const folder = join(entry.paths.work, "network");
  if (isolation === "enforce") {
    const { openRunNetwork } = await import("../../egress/run-network.ts");
    const onDecision = recordEgress(entry, secrets);
    return openRunNetwork({ request, folder, extraCaFile, privateRanges: egressPrivate, onDecision, ownPort });
  }
  const hasPlatformProxy = "NODE_USE_ENV_PROXY" in engine.platform.variables;
  if (hasPlatformProxy) mkdirSync(folder, { recursive: true, mode: 0o700 });
  const nodePreload = hasPlatformProxy ? writeNodePreload(folder) : undefined;
  return {
    placeholders: [],
    warnings: unconfinedWarnings(request, isolation),
    variables: (phase, inherited) => ({
      env: { ...inherited, ...(nodePreload && quietNodeOptions(nodePreload, inherited)) },
      secrets: secretsOf(request, phase),
    }),
    enter() {},
    async [Symbol.asyncDispose]() {},
  };
}

/** Whoever names a secret's hosts expects it to go nowhere else. Such a request has always been accepted. */
export function inlineWarnings({ credential_mode, secret_hosts = {} }: RunRequest): Warning[] {
  const names = Object.keys(secret_hosts);
  if (credential_mode === "OUTBOUND" || names.length === 0) return [];
  const message = `secret_hosts needs credential_mode OUTBOUND, so the run had the real value of ${names.join(", ")}.`;
  return [{ code: "secret_hosts_not_applied", message }];
}

/** With `provider`, OUTBOUND means that the controller has already put placeholders in the request. */
function unconfinedWarnings(request: RunRequest, isolation: IsolationMode): Warning[] {
  const { credential_mode, secrets = {}, setup_only_secrets = [] } = request;
  const warnings: Warning[] = [];
  if (isolation === "off" && credential_mode === "OUTBOUND" && Object.keys(secrets).length > 0) {
    const message = "Isolation is off on this server, so OUTBOUND was not applied: the run had the real secrets.";
    warnings.push({ code: "outbound_not_applied", message });
  }
  if (setup_only_secrets.length > 0) {
    const message = `${setup_only_secrets.join(", ")} was left out of the command's environment, but this host does not keep a command from what its setup had.`;
    warnings.push({ code: "setup_secrets_not_isolated", message });
  }
  return warnings;
}
