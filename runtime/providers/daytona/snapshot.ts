// Daytona snapshots: decides whether a sandbox is created from an image or a registered snapshot,
// and registers one.
import type { CreateSandbox } from "@daytona/api-client";
import { Type } from "@sinclair/typebox";
import { TasukuError } from "../../protocol/errors.ts";
import { sleep } from "../../protocol/retry.ts";
import { Nullable } from "../../protocol/schema.ts";
import { checkReply } from "../../protocol/transport.ts";
import { imageProblem, isImageReference } from "../address-rules.ts";
import type { DaytonaConfig } from "../profile.ts";
import { type DaytonaApi, hasStatus } from "./api.ts";

const Snapshot = Type.Object({
  id: Type.String(),
  state: Type.String(),
  cpu: Type.Number(),
  mem: Type.Number(),
  disk: Type.Number(),
  imageName: Type.Optional(Nullable(Type.String())),
  errorReason: Type.Optional(Nullable(Type.String())),
});
type Snapshot = typeof Snapshot.static;

const REGISTER_HINT = "Register it with deploy/daytona/register-snapshot.ts.";
const PENDING_STATES = ["pending", "pulling", "building", "snapshotting"];

async function findSnapshot(api: DaytonaApi, name: string, signal: AbortSignal): Promise<Snapshot | undefined> {
  try {
    return checkReply(Snapshot, (await api.snapshots.getSnapshot(name, undefined, { signal })).data);
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}

function requireResources(name: string, snapshot: Snapshot, config: DaytonaConfig): void {
  const fixed = { cpu: snapshot.cpu, memory_gb: snapshot.mem, disk_gb: snapshot.disk };
  const differences = (["cpu", "memory_gb", "disk_gb"] as const)
    .filter((field) => fixed[field] !== config[field])
    .map((field) => `${field} is ${fixed[field]} in the snapshot and ${config[field]} in the profile`);
  if (differences.length === 0) return;
  throw new TasukuError("snapshot_mismatch", `The snapshot ${name} fixes its resources: ${differences.join("; ")}.`, {
    hint: "Change the profile, or register a snapshot of another name with these resources.",
    kind: "usage",
  });
}

function requirePinned(image: string): string {
  const problem = imageProblem(image);
  if (problem) throw new TasukuError("invalid_image", `The image ${problem}.`, { kind: "usage" });
  return image;
}

/**
 * An image is started with the profile's resources. A registered snapshot has fixed resources, and
 * Daytona refuses any others.
 */
export async function sandboxSource(
  api: DaytonaApi,
  config: DaytonaConfig,
  { image, signal }: { image: string | undefined; signal: AbortSignal },
): Promise<CreateSandbox> {
  const name = config.snapshot;
  if (name === undefined || isImageReference(name)) {
    const reference = name ?? config.image ?? image;
    if (reference === undefined) {
      throw new TasukuError("image_missing", "The profile names no snapshot, and this controller has no image.", {
        hint: "Push the image to a registry, and put its pinned reference in the profile's snapshot field.",
        kind: "usage",
      });
    }
    const buildInfo = { dockerfileContent: `FROM ${requirePinned(reference)}\n` };
    return { buildInfo, cpu: config.cpu, memory: config.memory_gb, disk: config.disk_gb };
  }
  const snapshot = await findSnapshot(api, name, signal);
  if (snapshot?.state !== "active") {
    const message = snapshot ? `The snapshot ${name} is not active.` : `Daytona has no snapshot named ${name}.`;
    throw new TasukuError("snapshot_unavailable", message, { hint: REGISTER_HINT, kind: "usage" });
  }
  requireResources(name, snapshot, config);
  return { snapshot: name };
}

/**
 * Creates or reactivates the profile's snapshot, and waits until it is active. It never replaces an
 * existing snapshot, so it is safe to repeat.
 */
export async function registerSnapshot(
  api: DaytonaApi,
  config: DaytonaConfig,
  image: string,
  signal: AbortSignal,
): Promise<string> {
  const { snapshot: name, cpu, memory_gb: memory, disk_gb: disk } = config;
  if (name === undefined || isImageReference(name)) {
    const message = "The profile's snapshot must be the name to register, without a slash.";
    throw new TasukuError("invalid_profile", message, { kind: "usage" });
  }
  const imageName = requirePinned(image);
  const existing = await findSnapshot(api, name, signal);
  if (existing) {
    requireResources(name, existing, config);
    if (existing.imageName !== imageName) {
      const hint = "Give the new image a snapshot name of its own.";
      throw new TasukuError("snapshot_mismatch", `The snapshot ${name} holds another image.`, { hint, kind: "usage" });
    }
    if (existing.state === "inactive") await api.snapshots.activateSnapshot(existing.id, undefined, { signal });
  } else await api.snapshots.createSnapshot({ name, imageName, cpu, memory, disk }, undefined, { signal });

  for (let pause = 100; ; pause = Math.min(pause * 2, 5000)) {
    const { state = "gone", errorReason } = (await findSnapshot(api, name, signal)) ?? {};
    if (state === "active") return name;
    if (!PENDING_STATES.includes(state)) {
      throw new TasukuError(
        "snapshot_unavailable",
        `The snapshot ${name} is ${state}: ${errorReason ?? "no reason given"}`,
      );
    }
    await sleep(pause, signal);
  }
}
