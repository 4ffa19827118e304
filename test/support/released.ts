import { projectRoot, scratch } from "./scratch.ts";

const RELEASED_COMMIT = "9bd6327";

/** A shallow clone or an archive does not have it. */
export const hasReleasedCommit = () =>
  Bun.spawnSync(["git", "cat-file", "-e", RELEASED_COMMIT], { cwd: projectRoot }).success;

/** A folder with the first release's files, and no dependencies. */
export async function releasedSource() {
  const source = scratch("released");
  await Bun.$`git archive ${RELEASED_COMMIT} | tar -x -C ${source}`.cwd(projectRoot);
  return source;
}
