// Reads and validates the Worker's settings. docs/providers.md has the table.
import { parse } from "jsonc-parser";
import { TasukuError } from "../../../runtime/protocol/errors.ts";
import { DEFAULT_MAX_QUEUED } from "../../../runtime/protocol/queue.ts";
import type { InstanceClass } from "../../../runtime/providers/profile.ts";
import configuration from "../../../wrangler.jsonc";
import { type ContainerConfiguration, freeBytes } from "./disk.ts";

export interface Settings {
  token: string;
  maxRunning: number;
  maxQueued: number;
  maxInstances: Record<InstanceClass, number>;
  /** The most that each class's disk can hold beside the image. */
  freeBytes: Record<InstanceClass, number>;
  retentionMs: number;
  maxTimeoutSeconds: number;
  maxBlobBytes: number;
  maxArtifactBytes: number;
}

const GIB = 1024 ** 3;
/** The most that R2 takes in one write. */
const MAX_OBJECT_BYTES = 5 * GIB - 5 * 1024 ** 2;
const WRANGLER_DEFAULT_MAX_INSTANCES = 20;

const containers: ContainerConfiguration[] = parse(configuration).containers;

function instancesOf(className: string): number {
  const container = containers.find(({ class_name }) => class_name === className);
  return container ? (container.max_instances ?? WRANGLER_DEFAULT_MAX_INSTANCES) : 0;
}

const maxInstances = { standard: instancesOf("StandardRun"), basic: instancesOf("BasicRun") };

function freeBytesOf(className: string): number {
  const container = containers.find(({ class_name }) => class_name === className);
  return container ? freeBytes(container) : 0;
}

function badSetting(name: string, expected: string): TasukuError {
  return new TasukuError("invalid_setting", `The Worker's setting ${name} must be ${expected}.`);
}

/** A Worker has no start-up phase that could fail, so a bad setting fails every request instead. */
export function readSettings(env: Cloudflare.Env): Settings {
  const token = env.TASUKU_CONTROLLER_TOKEN;
  if (typeof token !== "string" || !/^[!-~]{16,}$/.test(token)) {
    throw badSetting("TASUKU_CONTROLLER_TOKEN", "a secret of 16 characters or more, without spaces");
  }
  const count = (name: `TASUKU_${string}`, fallback: number, max: number, why = ""): number => {
    const text = String(env[name] ?? fallback);
    if (/^[1-9]\d*$/.test(text) && Number(text) <= max) return Number(text);
    throw badSetting(name, `a whole number from 1 to ${max}${why}`);
  };
  const retentionMinutes = Number(env.TASUKU_RETENTION_MINUTES ?? 60);
  if (!(retentionMinutes > 0 && retentionMinutes < Infinity)) throw badSetting("TASUKU_RETENTION_MINUTES", "above 0");
  const startable = maxInstances.standard + maxInstances.basic;
  return {
    token,
    maxInstances,
    freeBytes: { standard: freeBytesOf("StandardRun"), basic: freeBytesOf("BasicRun") },
    maxRunning: count("TASUKU_GLOBAL_MAX_RUNNING", startable, startable, ", which is what containers[] can start"),
    maxQueued: count("TASUKU_MAX_QUEUED", DEFAULT_MAX_QUEUED, 500),
    retentionMs: retentionMinutes * 60_000,
    maxTimeoutSeconds: count("TASUKU_MAX_TIMEOUT_SECONDS", 21_600, 86_400),
    maxBlobBytes: count("TASUKU_MAX_BLOB_BYTES", 4 * GIB, MAX_OBJECT_BYTES),
    maxArtifactBytes: count("TASUKU_MAX_ARTIFACT_BYTES", 4 * GIB, MAX_OBJECT_BYTES),
  };
}
