// Turns the flags for checks, cache and files into their part of a request, and uploads those files.
import { statSync } from "node:fs";
import { sha256OfFile } from "../../files/sha256.ts";
import type { CheckRequest } from "../../protocol/checks.ts";
import { usageError } from "../../protocol/errors.ts";
import type { CacheRequest, FileRequest } from "../../protocol/inputs.ts";
import type { RunRequest } from "../../protocol/request.ts";
import type { Transfer } from "../../transfer/transfer.ts";
import { uploadFile } from "../../transfer/upload.ts";
import { splitAssignment, toNumber } from "./flag-values.ts";
import type { InputFlags } from "./input-flags.ts";

export async function inputsFromFlags(flags: InputFlags): Promise<Pick<RunRequest, "checks" | "cache" | "files">> {
  return {
    checks: flags.check?.map(readCheck),
    cache: readCache(flags),
    files: flags.file && (await Promise.all(flags.file.map(describeFile))),
  };
}

function readCheck(text: string): CheckRequest {
  const [name, line] = splitAssignment(text);
  // Without this, `--check "npm test -- --bail=1"` would run "1".
  if (!line || !/^[^\s]+$/.test(name)) throw usageError('--check takes NAME=COMMAND, as in --check test="npm test".');
  return { name, command: ["sh", "-c", line] };
}

function readCache({ cacheScope, cacheKey, cachePath, cacheStep }: InputFlags): CacheRequest | undefined {
  if ((cacheScope ?? cacheKey ?? cachePath ?? cacheStep) === undefined) return undefined;
  if (cacheScope === undefined || !cachePath) throw usageError("A cache needs --cache-scope and --cache-path.");
  const steps = cacheStep?.flatMap((text) => toNumber("--cache-step", text) ?? []);
  return { scope: cacheScope, key_files: cacheKey ?? [], paths: cachePath, steps };
}

function readFileFlag(text: string): { path: string; local: string } {
  const [path, local = path] = splitAssignment(text);
  return { path, local };
}

async function describeFile(text: string): Promise<FileRequest> {
  const { path, local } = readFileFlag(text);
  const stats = statSync(local, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw usageError(`--file: there is no file ${local}.`);
  return { path, blob: await sha256OfFile(local), executable: stats.mode & 0o100 ? true : undefined };
}

/** `request` must have been made from the same flags. */
export async function uploadInputs(transfer: Transfer, { files = [] }: RunRequest, flags: InputFlags): Promise<void> {
  for (const [index, { local }] of (flags.file ?? []).map(readFileFlag).entries()) {
    await uploadFile(transfer, `file ${local}`, local, files[index]?.blob ?? "");
  }
}
