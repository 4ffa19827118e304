// Reads the compose files as Compose would, and turns the service into options of `docker run`.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { projectRoot } from "../../support/scratch.ts";

export const COMPOSE_FILE = join(projectRoot, "deploy", "docker-compose.external.yml");
export const VOLUME_FILE = join(projectRoot, "deploy", "docker-compose.volume.yml");

const OVERRIDE = { tag: "!override", collection: "seq", resolve: (list) => list };

export function readService(file, env) {
  const interpolate = (_, name, operator, text) => {
    if (!env[name] && operator === "?") throw new Error(`${name}: ${text}`);
    return env[name] || text;
  };
  const revive = (_, value) =>
    typeof value === "string" ? value.replace(/\$\{(\w+):([-?])([^}]*)\}/g, interpolate) : value;
  return parse(readFileSync(file, "utf8"), revive, { customTags: [OVERRIDE] }).services.runtime;
}

/** `{"/tmp": ["exec", "size=1g"]}` */
export function tmpfsMounts({ tmpfs }) {
  return Object.fromEntries(
    tmpfs.map((entry) => entry.split(":")).map(([path, options]) => [path, options.split(",")]),
  );
}

/** Podman allows `exec` unless told not to, the reverse of Docker, and knows an owner only as `U`, the container's user. */
function forPodman(options, user) {
  const [uid, gid] = user.split(":");
  const isOwned = options.includes(`uid=${uid}`) && options.includes(`gid=${gid}`);
  const rest = options.filter((option) => !/^([ug]id=|(no)?exec$)/.test(option));
  return [...rest, options.includes("exec") ? "exec" : "noexec", ...(isOwned ? ["U"] : [])];
}

const each = (flag, values) => values.map((value) => `${flag}=${value}`);

const OPTIONS = {
  // By name alone, which keeps the token out of the argument list.
  environment: (variables) => each("--env", Object.keys(variables)),
  // On a free port of the same address.
  ports: (ports) => each("--publish", ports).map((flag) => flag.replace(/:\d+:/, "::")),
  stop_grace_period: (period) => [`--stop-timeout=${/^(\d+)s$/.exec(period)[1]}`],
  user: (user) => [`--user=${user}`],
  cap_drop: (names) => each("--cap-drop", names),
  security_opt: (options) => each("--security-opt", options).map((flag) => flag.replace(/:true$/, "")),
  // Podman would add writable mounts of its own.
  read_only: (value, _, isPodman) => [`--read-only=${value}`, ...(isPodman ? ["--read-only-tmpfs=false"] : [])],
  pids_limit: (limit) => [`--pids-limit=${limit}`],
  // Without swap, which would hide a shortage.
  mem_limit: (limit) => [`--memory=${limit}`, `--memory-swap=${limit}`],
  volumes: (volumes) => each("--volume", volumes),
  tmpfs: (_, service, isPodman) =>
    Object.entries(tmpfsMounts(service)).map(
      ([path, options]) => `--tmpfs=${path}:${isPodman ? forPodman(options, service.user) : options}`,
    ),
};
const NOT_FOR_ONE_RUN = ["image", "pull_policy", "build", "restart", "logging"];

/** Throws for a key that it doesn't know, so that nothing in the compose file goes untested by oversight. */
export function runOptions(service, isPodman) {
  return Object.entries(service).flatMap(([key, value]) => {
    if (NOT_FOR_ONE_RUN.includes(key)) return [];
    if (!OPTIONS[key]) throw new Error(`test/system/image/compose.ts can't turn "${key}" into an option yet.`);
    return OPTIONS[key](value, service, isPodman);
  });
}
