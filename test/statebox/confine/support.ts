import { chmodSync } from "node:fs";
import { dirname } from "node:path";
import { exec, statebox } from "../../support/programs.ts";
import { isRoot } from "../../support/scratch.ts";
import { makeApp } from "../../support/statebox.ts";

/** An app that belongs to `user`. `sh` and `run` act as that user, and `own` gives it the files written since. */
export function appOf(user, options = {}) {
  const app = makeApp(options);
  const folders = [dirname(app.root), app.env.HOME];
  const own = () => {
    if (!isRoot) return;
    for (const folder of folders) chmodSync(dirname(folder), 0o711);
    Bun.spawnSync(["chown", "-Rh", `${user.uid}:${user.uid}`, ...folders]);
  };
  own();
  const as = (argv, more = {}) => exec([...user.prefix, ...argv], { cwd: app.root, env: app.env, ...more });
  const run = (...args) => as([statebox, ...args]);
  return {
    ...app,
    own,
    as,
    run,
    sh: async (script, cwd = app.root) => (await as(["sh", "-ec", script], { cwd })).stdout.trim(),
    json: async (...args) => JSON.parse((await run("--json", ...args)).stdout),
    confined: (id, script, ...flags) => run("exec", id, "--confine", ...flags, "--", "sh", "-c", script),
  };
}
