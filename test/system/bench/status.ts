// How `status` grows with the number of sandboxes, in a small project.
import { join } from "node:path";
import { makeApp } from "../../support/statebox.ts";
import { median, ROUNDS, reportTimes, requireEqual, timeProgram } from "./measure.ts";

export async function benchStatus(bin) {
  const { root, env } = makeApp();
  const statebox = (...args) => timeProgram([join(bin, "statebox"), ...args], { cwd: root, env });
  let made = 0;
  const timeWith = async (count) => {
    for (; made < count; made++) await statebox("sandbox", "create", "--name", `s${made}`);
    const times = [];
    for (let round = 0; round < ROUNDS; round++) {
      const { ms, stdout } = await statebox("status", "--json");
      const { sandboxes, problems } = JSON.parse(stdout);
      requireEqual([sandboxes.active.length, problems], [count, []], "Sandboxes and problems");
      times.push(ms);
    }
    return median(times);
  };
  const peer = await timeWith(50);
  reportTimes("`status` with 500 sandboxes", { ours: await timeWith(500), peer }, "with 50", 10);
}
