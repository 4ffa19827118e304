// Compiles one binary and gives it both names:
//   bun run build [--outdir DIR] [--platform NAME | --target BUN_TARGET --executable BUN]
import { cpSync, linkSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { errorMessage } from "../runtime/protocol/errors.ts";

export const root: string = join(import.meta.dir, "..");

/** By the name that a release gives each. Bun's x64 builds need only SSE4.2, and pick AVX2 code at run time. */
const PLATFORMS = {
  "linux-amd64": { os: "linux", cpu: "x64", libc: "glibc" },
  "linux-arm64": { os: "linux", cpu: "arm64", libc: "glibc" },
  "linux-amd64-musl": { os: "linux", cpu: "x64", libc: "musl" },
  "linux-arm64-musl": { os: "linux", cpu: "arm64", libc: "musl" },
  "darwin-amd64": { os: "darwin", cpu: "x64", libc: undefined },
  "darwin-arm64": { os: "darwin", cpu: "arm64", libc: undefined },
} as const;

export type Platform = keyof typeof PLATFORMS;
export const ALL_PLATFORMS = Object.keys(PLATFORMS) as Platform[];

const FLAGS = [
  "--compile",
  "--bytecode",
  "--format=esm",
  "--splitting",
  "--minify-syntax",
  "--minify-whitespace",
  // The folder where a command is started belongs to a user or an agent, and must not configure it.
  ...["dotenv", "bunfig", "tsconfig", "package-json"].map((file) => `--no-compile-autoload-${file}`),
];

/** Shows a program's output only if it fails. */
export function run(argv: string[], cwd: string = root): void {
  const { success, stdout, stderr } = Bun.spawnSync(argv, { cwd });
  if (!success) throw new Error(`${stdout}${stderr}${basename(argv[0] ?? "")} ${argv[1]} failed.`);
}

/** Ends a failed script with its message, and no stack. */
export async function script(main: () => void | Promise<void>): Promise<void> {
  try {
    await main();
  } catch (error) {
    console.error(errorMessage(error));
    process.exitCode = 1;
  }
}

export function parsePlatform(name: string): Platform {
  if (Object.hasOwn(PLATFORMS, name)) return name as Platform;
  throw new Error(`There is no platform ${name}. Choose from ${ALL_PLATFORMS.join(", ")}.`);
}

/** Compiles the binary for this machine, unless `flags` name another target. */
export function compile(outfile: string, flags: string[] = []): void {
  mkdirSync(dirname(outfile), { recursive: true });
  run([process.execPath, "build", ...FLAGS, ...flags, `--outfile=${outfile}`, "runtime/bin/main.ts"]);
  dropBrokenSignature(outfile);
}

/**
 * Bun signs what it compiles for Apple silicon, but for Intel Macs it keeps its own signature, which no longer
 * matches. Those need none, so it is cut off, as `codesign --remove-signature` would.
 */
function dropBrokenSignature(path: string): void {
  const [MACH_O_64, X86_64, SEGMENT, SIGNATURE] = [0xfeedfacf, 0x01000007, 0x19, 0x1d];
  const file = readFileSync(path);
  if (file.readUInt32LE(0) !== MACH_O_64 || file.readUInt32LE(4) !== X86_64) return;
  const [commandCount, commandBytes] = [file.readUInt32LE(16), file.readUInt32LE(20)];
  const commandsEnd = 32 + commandBytes;
  // The signature is the end of the last segment, __LINKEDIT.
  let lastSegment = 0;
  for (let at = 32; at < commandsEnd; at += file.readUInt32LE(at + 4)) {
    if (file.readUInt32LE(at) === SEGMENT) lastSegment = at;
    if (file.readUInt32LE(at) !== SIGNATURE) continue;
    const [size, signatureStart] = [file.readUInt32LE(at + 4), file.readUInt32LE(at + 8)];
    file.writeBigUInt64LE(BigInt(signatureStart) - file.readBigUInt64LE(lastSegment + 40), lastSegment + 48);
    file.copyWithin(at, at + size, commandsEnd).fill(0, commandsEnd - size, commandsEnd);
    file.writeUInt32LE(commandCount - 1, 16);
    file.writeUInt32LE(commandBytes - size, 20);
    writeFileSync(path, file.subarray(0, signatureStart));
    return;
  }
}

/** Takes the other platform's Bun from its npm package, which the lockfile pins by hash. */
export function crossCompile(outfile: string, platform: Platform): void {
  const { os, cpu, libc } = PLATFORMS[platform];
  const suffix = libc === "musl" ? "-musl" : "";
  const folder = mkdtempSync(join(tmpdir(), "tasuku-build-"));
  try {
    for (const file of ["package.json", "bun.lock"]) cpSync(join(root, file), join(folder, file));
    const only = [`--os=${os}`, `--cpu=${cpu}`, ...(libc ? [`--libc=${libc}`] : []), "--production"];
    run([process.execPath, "install", "--frozen-lockfile", "--ignore-scripts", "--linker=hoisted", ...only], folder);
    const bun = join(folder, `node_modules/@oven/bun-${os}-${cpu === "arm64" ? "aarch64" : cpu}${suffix}/bin/bun`);
    compile(outfile, [`--target=bun-${os}-${cpu}${suffix}`, `--compile-executable-path=${bun}`]);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function main(): void {
  const text = { type: "string" } as const;
  const { values } = parseArgs({ options: { outdir: text, platform: text, target: text, executable: text } });
  const { platform, target, executable } = values;
  if (platform && (target || executable)) throw new Error("--platform stands for both --target and --executable.");
  if (target && !executable) throw new Error("--target needs --executable, that target's Bun. Or use --platform.");
  const outdir = resolve(values.outdir ?? join(root, "dist"));
  const binary = join(outdir, "tasuku-runtime");
  const secondName = join(outdir, "statebox");

  if (platform) crossCompile(binary, parsePlatform(platform));
  else {
    compile(binary, [
      ...(target ? [`--target=${target}`] : []),
      ...(executable ? [`--compile-executable-path=${resolve(executable)}`] : []),
    ]);
  }
  rmSync(secondName, { force: true });
  linkSync(binary, secondName);
  console.error(`Built ${binary} and ${secondName}`);
}

if (import.meta.main) await script(main);
