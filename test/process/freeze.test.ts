import { expect, test } from "bun:test";
import { statSync } from "node:fs";
import { join } from "node:path";
import { eventually, scratch } from "../support/scratch.ts";
import { cannotConfine } from "./confinement/support.ts";

test.skipIf(cannotConfine)("frozen processes stay still, even if they are sent SIGCONT", async () => {
  const { freezeDescendants } = await import("../../runtime/process/freeze.ts");
  const file = join(scratch(), "count");
  const size = () => statSync(file, { throwIfNoEntry: false })?.size ?? 0;
  const script = '(while :; do /bin/echo >> "$0"; done) & wait';
  const child = Bun.spawn(["sh", "-c", script, file], { detached: true });
  using _ = { [Symbol.dispose]: () => void process.kill(-child.pid, "SIGKILL") };
  for (let round = 0; round < 5; round++) {
    const before = size();
    await eventually(() => size() > before);
    await using _frozen = await freezeDescendants(child.pid);
    const frozenAt = size();
    process.kill(-child.pid, "SIGCONT");
    await Bun.sleep(40);
    expect(size()).toBe(frozenAt);
  }
});
