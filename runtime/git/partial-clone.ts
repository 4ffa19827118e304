// A partial clone leaves objects on its remote, and git fetches them when it needs them. A bundle is
// made in a scratch repository that knows no remote, so what it needs is fetched first.
import { checkedGit, git, tryGit } from "./run.ts";

const PROMISORS = ["config", "--get-regexp", "^(remote\\..*\\.promisor|extensions\\.partialclone)$"];

/** Adds only objects to the repository, as any git command that needed them would. */
export async function fetchMissingObjects(cwd: string, commits: string[]): Promise<void> {
  if ((await tryGit(PROMISORS, { cwd })).code !== 0) return;
  // A clone without trees shows which files it lacks only once the trees have arrived.
  for (let before = ""; ; ) {
    const listed = await git(["rev-list", "--objects", "--quiet", "--missing=print", ...commits], { cwd });
    if (listed === "" || listed === before) return;
    before = listed;
    // Before it packs objects, git fetches all those that it lacks in one request.
    const stdin = `${listed.replace(/^\?/gm, "")}\n`;
    await checkedGit(["pack-objects", "--quiet", "--stdout", "--window=0"], { cwd, stdin, onStdout: () => true });
  }
}
