// `tasuku-runtime run --from FOLDER`: starts from the artifacts that an earlier run saved there.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { readSavedRun } from "../../changes/out-folder.ts";
import { sha256OfFile } from "../../files/sha256.ts";
import { usageError } from "../../protocol/errors.ts";
import { continuation } from "../../protocol/follow-up.ts";
import type { Transfer } from "../../transfer/transfer.ts";
import { uploadFile } from "../../transfer/upload.ts";
import type { RequestFlags } from "../remote/request-flags.ts";

export function savedRun(folder: string, { agent, resume }: RequestFlags): ReturnType<typeof continuation> {
  const run = readSavedRun(folder);
  if (!run) throw usageError(`--from: ${folder} does not hold a run's artifacts.`, "Name the --out of an earlier run.");
  return continuation(run, { resume: resume ? agent : undefined });
}

export async function uploadSavedRun(transfer: Transfer, folder: string, flags: RequestFlags): Promise<void> {
  for (const { name, sha256 } of savedRun(folder, flags).artifacts) {
    const path = join(folder, name);
    if (!existsSync(path) || (await sha256OfFile(path)) !== sha256) {
      throw usageError(`--from: ${path} is gone, or was changed after its run saved it.`);
    }
    await uploadFile(transfer, `earlier ${name}`, path, sha256);
  }
}
