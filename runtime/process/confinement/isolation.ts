import { TasukuError } from "../../protocol/errors.ts";
import type { Isolation, IsolationMode } from "../../protocol/health.ts";
import { type Kernel, probeKernel } from "./kernel-probe.ts";

/** Protections that need a newer Landlock version, and that we have no substitute for. */
const LATER_PROTECTIONS = [
  { abi: 2, text: "moving and linking files between folders, which fails with EXDEV (Landlock ABI 2, Linux 5.19)" },
  { abi: 6, text: "keeping a run's signals inside it (Landlock ABI 6, Linux 6.12)" },
];

/**
 * Throws `isolation_unavailable` if the mode is `enforce` and this machine can't confine files and
 * network.
 */
export function probeIsolation(mode: IsolationMode): Isolation {
  if (mode === "enforce") return isolationOn(probeKernel());
  return { mode, files: false, network: false, host_ports: false, signals: false, landlock_abi: null, missing: [] };
}

export function isolationOn({ landlockAbi, lacking }: Kernel): Isolation {
  if (lacking.length > 0) {
    throw new TasukuError("isolation_unavailable", `Runs can't be confined here, for lack of ${lacking.join("; ")}.`, {
      hint: "Set TASUKU_RUNTIME_ISOLATION=off to serve without confinement, if you trust every run.",
      kind: "refused",
    });
  }
  return {
    mode: "enforce",
    files: true,
    network: true,
    host_ports: true,
    signals: landlockAbi >= 6,
    landlock_abi: landlockAbi,
    missing: LATER_PROTECTIONS.filter(({ abi }) => landlockAbi < abi).map(({ text }) => text),
  };
}
