// Each expected error also fails the check if the type behind it has decayed to `any`.
import { createClient, type Run, type RunState, TasukuError } from "tasuku-runtime/client";
import { decodeProfile, type SandboxProfile, withSandbox } from "tasuku-runtime/providers";

const client = createClient({ url: "http://127.0.0.1:8787", token: "token" });
const options = { secrets: {}, run: {} };
export const run: Run = await client.createRun({ command: ["true"] });
export const state: RunState = run.state;
export const profile: SandboxProfile = decodeProfile({});
export const id: string = await withSandbox(profile, options, async (lease) => (await lease.client.getRun("a")).id);

// @ts-expect-error
await client.createRun({ command: 1 });
// @ts-expect-error
export const unknownState: typeof run.state = "asleep";
// @ts-expect-error
export const unknownProvider: SandboxProfile = { provider: "OTHER", config: profile.config };
// @ts-expect-error
export const count: number = await withSandbox(profile, options, async (lease) => (await lease.client.diff("a")).files);

// Codes are open to outside programs: they raise their own, and compare with ones that we don't list.
export const isOwnError = new TasukuError(String(Date.now()), "Of this program").code === "not_in_the_catalog";
export const hasNewWarning = ({ warnings, error }: Run): boolean =>
  error?.code === "from_a_newer_server" || warnings.some(({ code }) => code === "from_a_newer_server");
