// macOS ends a program whose signature does not match it. The layout is that of <mach-o/loader.h> and <kern/cs_blobs.h>.
import { expect, setDefaultTimeout, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { crossCompile } from "../../../scripts/build.ts";
import { scratch } from "../../support/scratch.ts";

setDefaultTimeout(600_000);

const [SEGMENT, SIGNATURE] = [0x19, 0x1d];

function build(platform) {
  const path = join(scratch("macos"), "binary");
  crossCompile(path, platform);
  const file = readFileSync(path);
  const commands = [];
  let at = 32;
  for (let left = file.readUInt32LE(16); left > 0; left--, at += file.readUInt32LE(at + 4)) {
    commands.push({ type: file.readUInt32LE(at), at });
  }
  expect(at).toBe(32 + file.readUInt32LE(20));
  const last = commands.findLast(({ type }) => type === SEGMENT).at;
  expect(Number(file.readBigUInt64LE(last + 40) + file.readBigUInt64LE(last + 48))).toBe(file.length);
  return { file, signature: commands.find(({ type }) => type === SIGNATURE) };
}

test("the binary for Apple silicon has a signature that matches every page", () => {
  const { file, signature } = build("darwin-arm64");
  const start = file.readUInt32LE(signature.at + 8);
  const directory = file.subarray(start + file.readUInt32BE(start + 16));
  expect(directory.readUInt32BE(32)).toBe(start);
  const pageBytes = 2 ** directory[39];
  const hashes = [];
  for (let at = 0; at < start; at += pageBytes) {
    hashes.push(Bun.SHA256.hash(file.subarray(at, Math.min(at + pageBytes, start))));
  }
  const stored = directory.subarray(directory.readUInt32BE(16)).subarray(0, 32 * directory.readUInt32BE(28));
  expect(stored.equals(Buffer.concat(hashes))).toBe(true);
});

test("the binary for Intel Macs does not keep Bun's signature", () => {
  expect(build("darwin-amd64").signature).toBeUndefined();
});
