// A host never gets git-crypt's keys. It sees encrypted files as ciphertext, and commits whatever a
// run writes to their paths as it is. Those changes are kept out of the sandbox's commits here.

import { markedForEncryption, plaintextInCommits, plaintextInTree } from "../../git/encryption.ts";
import { nulJoined, nulSeparated } from "../../git/nul.ts";
import { type GitOptions, git, tryGit } from "../../git/run.ts";
import type { Warning } from "../../protocol/schema.ts";
import { someOf } from "../../protocol/wording.ts";

export interface EncryptedChanges {
  /** Edits that were made without seeing the content. They are left out. */
  edited: string[];
  /** Other files, which are still to be encrypted. */
  plaintext: string[];
  /** Whether the run's own commits may hold plaintext, so that they can't be kept. */
  isInCommits: boolean;
  warnings: Warning[];
}

/** `options` must name a scratch index. */
export async function encryptedChanges(
  { base, commit, tree }: Record<"base" | "commit" | "tree", string>,
  options: GitOptions,
): Promise<EncryptedChanges> {
  await git(["read-tree", tree], options);
  const modified = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=M", base, tree];
  const paths = nulSeparated(await git(modified, options));
  const marked = await markedForEncryption(paths, options);
  const plaintext = await plaintextInTree(base, tree, options);
  const hasPlaintextCommit = (await plaintextInCommits(base, commit, options)).length > 0;
  await git(["read-tree", base], options);
  const edited = [...(await markedForEncryption([...marked], options))];
  // Text that was appended to ciphertext still starts like ciphertext, so any edit counts.
  const isInCommits = hasPlaintextCommit || (edited.length > 0 && commit !== base);
  const messages = [
    edited.length > 0 &&
      `The run changed encrypted files that it could not read, which was left out: ${someOf(edited)}.`,
    isInCommits &&
      "The run's commits may hold plaintext that git-crypt should encrypt, so its work is kept as one new commit.",
  ];
  const warnings = messages.flatMap((message): Warning[] => (message ? [{ code: "unencrypted_file", message }] : []));
  return { edited, plaintext: plaintext.filter((path) => !edited.includes(path)), isInCommits, warnings };
}

/**
 * Writes `paths` as they are in `tree`, and takes them out of the sandbox's own index, so that
 * finalize passes them through the filter. An ordinary checkout won't do: git-crypt tries to decrypt
 * them, which empties a short file.
 */
export async function leaveForEncryption(
  tree: string,
  paths: string[],
  { own, scratch }: Record<"own" | "scratch", GitOptions>,
): Promise<void> {
  if (paths.length === 0) return;
  const query = ["config", "--name-only", "--get-regexp", "^filter\\.git-crypt.*\\.(smudge|required)$"];
  const keys = (await tryGit(query, own)).stdout.split("\n").filter(Boolean);
  const unfiltered = keys.flatMap((key) => ["-c", `${key}=`]);
  const stdin = nulJoined(paths);
  await git(["read-tree", tree], scratch);
  await git([...unfiltered, "checkout-index", "--force", "-z", "--stdin"], { ...scratch, stdin });
  await git(["update-index", "--force-remove", "-z", "--stdin"], { ...own, stdin });
}
