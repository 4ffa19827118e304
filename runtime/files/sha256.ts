import { readFileSync, statSync } from "node:fs";
import { readChunks } from "./chunks.ts";

export async function sha256OfFile(path: string | Buffer): Promise<string> {
  // For a small file, the trips to the thread pool cost more than the read.
  if (statSync(path).size <= 256 * 1024) return Bun.SHA256.hash(readFileSync(path), "hex");
  const hasher = new Bun.CryptoHasher("sha256");
  for await (const chunk of readChunks(path)) hasher.update(chunk);
  return hasher.digest("hex");
}
