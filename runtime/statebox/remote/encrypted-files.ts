// A host never gets git-crypt's keys. It sees encrypted files as ciphertext, and commits whatever a
// run writes to their paths as it is. Those changes are kept out of the sandbox's commits here.
import { markedForEncryption, plaintextInCommits, plaintextInTree } from "../../git/encryption.ts";
import { nulSeparated } from "../../git/merge.ts";
import { type GitOptions, git } from "../../git/run.ts";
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
