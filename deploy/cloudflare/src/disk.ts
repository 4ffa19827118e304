// A container's one disk holds the image and everything that a run brings or writes. The figures
// here are upper bounds, so what they refuse could not have fitted. Wrangler measures the real image
// as it deploys, and the server in the container measures the real free space.

/** An entry of `containers` in wrangler.jsonc. */
export interface ContainerConfiguration {
  class_name: string;
  max_instances?: number;
  instance_type?: string | { disk_mb?: number };
  image_vars?: { AGENT_TOOLCHAIN_PROFILE?: string };
}

const GB = 1e9;
const DISK_GB: Record<string, number> = {
  lite: 2,
  dev: 2,
  basic: 4,
  standard: 8,
  "standard-1": 8,
  "standard-2": 12,
  "standard-3": 16,
  "standard-4": 20,
};
/** Each profile's size, rounded down. */
const IMAGE_GB: Record<string, number> = { review: 1, default: 2, full: 3 };

/** The most that can be free once the image is on the disk. What is not known does not limit it. */
export function freeBytes({ instance_type: type = "lite", image_vars }: ContainerConfiguration): number {
  const disk = typeof type === "string" ? (DISK_GB[type] ?? Infinity) * GB : (type.disk_mb ?? Infinity) * 1e6;
  return Math.max(0, disk - (IMAGE_GB[image_vars?.AGENT_TOOLCHAIN_PROFILE ?? ""] ?? 0) * GB);
}

/** Says why a class should not be deployed. Wrangler would tell only after the build, and accepts a nearly full disk. */
export function crowdedDisk(container: ContainerConfiguration): string | undefined {
  const profile = container.image_vars?.AGENT_TOOLCHAIN_PROFILE;
  if (profile === undefined || freeBytes(container) > GB) return undefined;
  const problem = `The ${profile} image leaves a run less than 1 GB of the disk of ${container.class_name}.`;
  return `${problem} In wrangler.jsonc, give that class a smaller AGENT_TOOLCHAIN_PROFILE or a larger instance_type.`;
}
