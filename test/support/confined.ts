import { probeKernel } from "../../runtime/process/confinement/kernel-probe.ts";
import { isLinux } from "./scratch.ts";

export const canConfine = isLinux && probeKernel().lacking.length === 0;

/** Server settings that confine runs wherever this machine can. */
export const CONFINED = { ISOLATION: canConfine ? "enforce" : "off" };
