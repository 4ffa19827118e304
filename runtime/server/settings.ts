// Reads and validates the TASUKU_RUNTIME_* environment variables. docs/server.md has the table.
import { accessSync, constants, mkdirSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { parseRanges } from "../egress/addresses.ts";
import { errorMessage, TasukuError } from "../protocol/errors.ts";
import { DEFAULT_MAX_QUEUED } from "../protocol/queue.ts";
import { parseSize } from "../protocol/sizes.ts";
import { DEFAULT_PORT } from "../protocol/version.ts";
import type { RunSettings } from "../runs/settings.ts";
import { existingPaths, findConflict } from "./limit-settings.ts";
import { checkToken, readTokenFile, type Tokens } from "./tokens.ts";

export interface Settings extends RunSettings {
  host: string;
  port: number;
  profile: string;
  maxRequestBytes: number;
  drainSeconds: number;
  /** Variables that have our prefix but are not settings, which usually means a typo. */
  unknown: string[];
}

type Env = Record<string, string | undefined>;

const PREFIX = "TASUKU_RUNTIME_";
const [MiB, GiB] = [2 ** 20, 2 ** 30];
/** A timer overflows past 2^31 milliseconds. */
const MAX_SECONDS = 2_000_000;

/** An empty value counts as not set, because that is how Compose passes on an unset variable. */
function reader(env: Env, seen = new Set<string>()) {
  return <T>(name: string, fallback: T, parse: (text: string) => T): T => {
    seen.add(PREFIX + name);
    const text = env[PREFIX + name]?.trim();
    try {
      return text ? parse(text) : fallback;
    } catch (error) {
      throw badSetting(name, errorMessage(error));
    }
  };
}

function badSetting(name: string, problem: string): TasukuError {
  return new TasukuError("invalid_setting", `${PREFIX}${name}: ${problem}`, { kind: "usage" });
}

/** The token that a command sends to a server: of a file with several, the first. */
export function readToken(env: Env): string | undefined {
  return readTokens(env)?.[0];
}

function readTokens(env: Env): Tokens | undefined {
  const read = reader(env);
  if (env[`${PREFIX}TOKEN`] && env[`${PREFIX}TOKEN_FILE`])
    throw badSetting("TOKEN", `set this or ${PREFIX}TOKEN_FILE, not both.`);
  const single = read<Tokens | undefined>("TOKEN", undefined, (text) => [checkToken(text)]);
  return single ?? read<Tokens | undefined>("TOKEN_FILE", undefined, readTokenFile);
}

export function stateFolder(env: Env): string {
  return join(env.XDG_STATE_HOME || join(env.HOME || homedir(), ".local", "state"), "tasuku-runtime");
}

export function readSettings(env: Env): Settings {
  const known = new Set([`${PREFIX}TOKEN`, `${PREFIX}URL`]);
  const read = reader(env, known);
  const optional = (name: string, parse: (text: string) => string): string | undefined =>
    read<string | undefined>(name, undefined, parse);
  const tokens = readTokens(env);
  if (tokens === undefined) {
    throw badSetting("TOKEN", `this, or ${PREFIX}TOKEN_FILE, is required. Make one with: openssl rand -hex 32`);
  }
  const isolation = read("ISOLATION", "enforce", oneOf("enforce", "provider", "off"));
  const maxRuns = read("MAX_RUNS", 4, whole(1, 10_000));
  const limits = (kind: string): RunSettings["maxLimits"] => ({
    memory_bytes: read<number | undefined>(`${kind}_MEMORY_BYTES`, undefined, parseSize),
    disk_bytes: read<number | undefined>(`${kind}_DISK_BYTES`, undefined, parseSize),
  });
  const paths = (text: string): string[] => existingPaths(text, env.HOME || homedir());
  const settings = {
    tokens,
    // Links are kept, since a secret store may replace the file by pointing one elsewhere.
    tokenFile: optional("TOKEN_FILE", (path) => resolve(path)),
    host: read("HOST", "127.0.0.1", String),
    port: read("PORT", DEFAULT_PORT, whole(0, 65_535)),
    profile: read("PROFILE", "default", String),
    isolation,
    maxRuns: isolation === "provider" ? 1 : maxRuns,
    maxQueued: read("MAX_QUEUED", DEFAULT_MAX_QUEUED, whole(0, 10_000)),
    workspace: read("WORKSPACE", join(stateFolder(env), "workspace"), (path) => resolve(path)),
    extraCaFile: optional("EXTRA_CA_FILE", certificateFile),
    retentionMinutes: read("RETENTION_MINUTES", 60, amount(0.001, 5_256_000)),
    egressPrivate: read("EGRESS_PRIVATE", [], parseRanges),
    passEnv: read("PASS_ENV", [], variableNames),
    goFolder: optional("GO_DIR", writableFolder),
    cacheFolder: optional("CACHE_DIR", writableFolder),
    cacheSeed: optional("CACHE_SEED", readableFolder),
    codexFolder: optional("CODEX_DIR", writableFolder),
    drainSeconds: read("DRAIN_SECONDS", 20, amount(0, MAX_SECONDS)),
    maxRequestBytes: read("MAX_REQUEST_BYTES", MiB, parseSize),
    maxBlobBytes: read("MAX_BLOB_BYTES", 4 * GiB, parseSize),
    maxTimeoutSeconds: read("MAX_TIMEOUT_SECONDS", 86_400, whole(1, MAX_SECONDS)),
    finalizeSeconds: read("FINALIZE_SECONDS", 600, whole(1, MAX_SECONDS)),
    maxFileBytes: read("MAX_FILE_BYTES", 256 * MiB, parseSize),
    maxArtifactBytes: read("MAX_ARTIFACT_BYTES", 4 * GiB, parseSize),
    maxOutputsBytes: read("MAX_OUTPUTS_BYTES", 256 * MiB, parseSize),
    maxOutputsFiles: read("MAX_OUTPUTS_FILES", 1000, whole(0, 100_000)),
    defaultLimits: limits("DEFAULT"),
    maxLimits: limits("MAX"),
    readPaths: read("READ_PATHS", [], paths),
    writePaths: read("WRITE_PATHS", [], paths),
  };
  const conflict = findConflict(settings, env.PATH ?? "");
  if (conflict) throw badSetting(...conflict);
  return { ...settings, unknown: Object.keys(env).filter((name) => name.startsWith(PREFIX) && !known.has(name)) };
}

function oneOf<const T extends string>(...choices: T[]): (text: string) => T {
  return (text) => {
    const choice = choices.find((candidate) => candidate === text.toLowerCase());
    if (choice === undefined) throw new Error(`"${text}" is not one of: ${choices.join(", ")}.`);
    return choice;
  };
}

function amount(min: number, max: number, pattern = /^\d+(\.\d+)?$/, what = "a number"): (text: string) => number {
  return (text) => {
    if (pattern.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new Error(`"${text}" is not ${what} from ${min} to ${max}.`);
  };
}

function whole(min: number, max: number): (text: string) => number {
  return amount(min, max, /^\d+$/, "a whole number");
}

function variableNames(text: string): string[] {
  const names = text.split(/[\s,]+/).filter(Boolean);
  // The error gives the position, not the text: a mistaken NAME=value may contain a secret.
  const bad = names.findIndex((name) => !/^[A-Za-z_]\w*$/.test(name));
  if (bad !== -1) throw new Error(`entry ${bad + 1} is not a variable's name.`);
  if (names.some((name) => name.startsWith(`${PREFIX}TOKEN`)))
    throw new Error("the server's token never goes to a run.");
  return names;
}

function certificateFile(path: string): string {
  if (!readFileSync(path, "utf8").includes("-----BEGIN CERTIFICATE-----"))
    throw new Error(`${path} holds no PEM certificate.`);
  return resolve(path);
}

function readableFolder(path: string): string {
  readdirSync(path);
  return realpathSync(path);
}

function writableFolder(path: string): string {
  mkdirSync(path, { recursive: true });
  accessSync(path, constants.W_OK);
  return realpathSync(path);
}
