import { chmodSync, chownSync, existsSync } from "node:fs";
import { dirname } from "node:path";
import { probeKernel } from "../../../runtime/process/confinement/kernel-probe.ts";
import { isRoot, lacks, scratch } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";

export const PYTHON = "/usr/bin/python3";
export const kernel = probeKernel();
export const cannotConfine = lacks(kernel.lacking.length === 0 && existsSync(PYTHON), "Landlock, seccomp and python3");

const NOBODY = 65534;
const asNobody = ["setpriv", `--reuid=${NOBODY}`, `--regid=${NOBODY}`, "--clear-groups"];

export const users = [
  { name: "root", skip: cannotConfine || lacks(isRoot, "root"), uid: 0, prefix: [] },
  {
    name: "an unprivileged user",
    skip: cannotConfine || (isRoot && lacks(Bun.which("setpriv"), "setpriv")),
    uid: isRoot ? NOBODY : process.getuid(),
    prefix: isRoot ? asNobody : [],
  },
];

export function giveTo(user, path) {
  if (isRoot) chownSync(path, user.uid, user.uid);
  return path;
}

export function folderOf(user) {
  const folder = scratch("own");
  chmodSync(folder, 0o755);
  return giveTo(user, folder);
}

export function serverAs(user, settings = {}, { path = [], prefix = [] } = {}) {
  const PATH = [...path, dirname(process.execPath), "/usr/local/bin:/usr/bin:/bin"].join(":");
  return startServer(
    { ISOLATION: "enforce", WORKSPACE: folderOf(user), ...settings },
    { prefix: [...prefix, ...user.prefix], env: { PATH, HOME: folderOf(user) }, cwd: "/" },
  );
}

/** The output of a run that must succeed. */
export async function outputOf(server, request, more = {}) {
  const run = await server.run(request, more);
  if (run.exit_code !== 0) throw new Error(`The run failed: ${JSON.stringify([run.error, run.stdout, run.stderr])}`);
  return (await server.output(run)).toString();
}
