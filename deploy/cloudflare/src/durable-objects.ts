import type { InstanceClass } from "../../../runtime/providers/profile.ts";

/**
 * Which Durable Object holds a run. The key is random for each run, so reusing a run's id never
 * reuses a container.
 */
export interface RunAddress {
  instanceClass: InstanceClass;
  key: string;
}

export function runObject(env: Cloudflare.Env, { instanceClass, key }: RunAddress) {
  return (instanceClass === "basic" ? env.BASIC_RUNS : env.STANDARD_RUNS).getByName(key);
}

export function registry(env: Cloudflare.Env) {
  return env.REGISTRY.getByName("registry");
}
