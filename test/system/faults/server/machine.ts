// Limits that only root can set up. Each exists only for the test that made it.
import { existsSync, mkdirSync, readFileSync, rmdirSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { NO_HELPER_THREADS } from "../../../../runtime/process/helper-threads.ts";
import { tasukuRuntime } from "../../../support/programs.ts";
import { eventually, isLinux, isRoot, scratch } from "../../../support/scratch.ts";

const works = (...argv) =>
  isLinux && isRoot && !!Bun.which(argv[0]) && Bun.spawnSync(argv, { cwd: "/" }).exitCode === 0;

export const NOBODY = 65534;
export const AS_NOBODY = ["setpriv", `--reuid=${NOBODY}`, `--regid=${NOBODY}`, "--clear-groups"];
export const canDropRoot = () => works(...AS_NOBODY, "test", "-x", tasukuRuntime, "-a", "-x", process.execPath);
export const canMount = () => works("unshare", "--mount", "true");

/**
 * A tmpfs in a mount namespace that ends with this process, however that ends. A server enters it through `prefix` and
 * finds it at `path`; the test sees it at `outside`.
 */
export async function smallDisk(bytes) {
  const path = scratch("disk");
  const script = `mount -t tmpfs -o size=${bytes} tmpfs "$0" && echo mounted && exec cat`;
  const holder = Bun.spawn(["unshare", "--mount", "sh", "-c", script, path], { stdio: ["pipe", "pipe", "inherit"] });
  if ((await holder.stdout.getReader().read()).done) throw new Error("The tmpfs could not be mounted");
  const outside = `/proc/${holder.pid}/root${path}`;
  const filler = join(outside, "filler");
  const free = () => statfsSync(outside).bavail * statfsSync(outside).bsize;
  return {
    path,
    outside,
    free,
    prefix: ["nsenter", "--mount", `--target=${holder.pid}`],
    /** Takes all the space but this much, in place of what was taken before. */
    leave(spare) {
      writeFileSync(filler, "");
      try {
        writeFileSync(filler, Buffer.alloc(Math.max(0, free() - spare), 1));
      } catch (error) {
        if (error.code !== "ENOSPC") throw error;
      }
    },
    [Symbol.dispose]: () => holder.kill(),
  };
}

/** This process's own cgroup, below which a new one can only add a limit. */
function ownCgroup(controller) {
  if (!isLinux || !isRoot) return undefined;
  const groups = readFileSync("/proc/self/cgroup", "utf8");
  const first = new RegExp(`^\\d+:${controller}:(.*)$`, "m").exec(groups)?.[1];
  if (first) return [join("/sys/fs/cgroup", controller, first)].find(existsSync);
  const second = join("/sys/fs/cgroup", /^0::(.*)$/m.exec(groups)?.[1] ?? "");
  const controls = join(second, "cgroup.subtree_control");
  return existsSync(controls) && readFileSync(controls, "utf8").includes(controller) ? second : undefined;
}

const canLimit = (controller) => !!ownCgroup(controller) && works("test", "-w", ownCgroup(controller));
export const canLimitPids = () => canLimit("pids");
export const canLimitMemory = () => canLimit("memory");

function newCgroup(controller) {
  const folder = join(ownCgroup(controller), `tasuku-test-${crypto.randomUUID()}`);
  mkdirSync(folder);
  const read = (name) => readFileSync(join(folder, name), "utf8");
  return {
    read,
    has: (name) => existsSync(join(folder, name)),
    write: (name, value) => writeFileSync(join(folder, name), String(value)),
    prefix: ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', folder],
    async [Symbol.asyncDispose]() {
      await eventually(() => read("cgroup.procs") === "", "the cgroup's processes to end");
      rmdirSync(folder);
    },
  };
}

/** A server is put under it with `prefix`. It gets no swap. */
export function memoryLimit(bytes) {
  const group = newCgroup("memory");
  const isVersion2 = group.has("memory.max");
  const values = isVersion2
    ? { "memory.max": bytes, "memory.swap.max": 0 }
    : { "memory.limit_in_bytes": bytes, "memory.swappiness": 0 };
  for (const [name, value] of Object.entries(values)) if (group.has(name)) group.write(name, value);
  const events = () => group.read(isVersion2 ? "memory.events" : "memory.oom_control");
  return { ...group, kills: () => Number(/^oom_kill (\d+)/m.exec(events())[1]) };
}

/** As the Dockerfile sets them. */
const FEW_THREADS = { ...NO_HELPER_THREADS, UV_THREADPOOL_SIZE: "8" };

/** A server is put under it with `prefix` and `env`. */
export function pidLimit(limit) {
  const group = newCgroup("pids");
  const set = (max) => group.write("pids.max", max);
  set(limit);
  return {
    ...group,
    env: FEW_THREADS,
    set,
    add: (pid) => group.write("cgroup.procs", pid),
    members: () => group.read("cgroup.procs").trim(),
    refusals: () => Number(/max (\d+)/.exec(group.read("pids.events"))[1]),
  };
}
