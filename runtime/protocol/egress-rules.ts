// The checks on a request's hosts and forwards that its schema can't express.
import type { FieldError } from "./errors.ts";
import { isHostPattern } from "./hosts.ts";
import type { RunRequest } from "./request.ts";
import { requestedDatabases } from "./request-databases.ts";
import type { Report } from "./validate.ts";

const POLICIES = ["egress", "setup_egress"] as const;
/** A port in one of these would break the run. */
const RUNTIME_VARIABLES = /^(PORT|PATH|HOME|TMPDIR|(https?|no)_proxy|(HTTPS?|NO)_PROXY)$/;

export function checkEgress(request: RunRequest, reserved: string[], report: Report): void {
  const checkHosts = (path: string, hosts: string[]): void => {
    for (const [index, host] of hosts.entries()) {
      report(`${path}/${index}`, !isHostPattern(host) && "must be a hostname or *.suffix, without scheme or port");
    }
  };
  const taken = [
    ...Object.keys({ ...request.env, ...request.variables, ...request.secrets }),
    ...requestedDatabases(request).flatMap(({ variables }) => variables),
  ];
  for (const field of POLICIES) {
    const { tier, allow = [], forwards = [] } = request[field] ?? {};
    checkHosts(`/${field}/allow`, allow);
    report(`/${field}/allow`, tier !== "allowlist" && allow.length > 0 && "goes with the tier allowlist");
    for (const [index, { env, host }] of forwards.entries()) {
      const path = `/${field}/forwards/${index}`;
      const isTaken = taken.includes(env) || forwards.slice(0, index).some((other) => other.env === env);
      report(`${path}/env`, (reserved.includes(env) || RUNTIME_VARIABLES.test(env)) && "is set by the runtime");
      report(`${path}/env`, isTaken && "is also the name of another variable of the run");
      report(`${path}/host`, !isOneHost(host) && "must be one hostname or address, without scheme or port");
    }
  }
  for (const [name, hosts] of Object.entries(request.secret_hosts ?? {})) checkHosts(`/secret_hosts/${name}`, hosts);
}

function isOneHost(host: string): boolean {
  if (/^[0-9a-f:.]+$/i.test(host) && URL.canParse(`http://[${host}]`)) return true;
  return isHostPattern(host) && !host.startsWith("*");
}

/** The fields that only a confining server's proxy can honour. `place` is where the run would go instead. */
export function proxyOnlyErrors(
  { egress, setup_egress }: Pick<RunRequest, "egress" | "setup_egress">,
  place: string,
): FieldError[] {
  const errors: FieldError[] = [];
  const refuse = (path: string, reason: string): void => {
    errors.push({ path, message: `needs a server with isolation enforce: ${place} ${reason}` });
  };
  if (setup_egress) refuse("/setup_egress", "has the same network for the whole run");
  if (egress?.forwards?.length) refuse("/egress/forwards", "has no proxy to forward a port");
  return errors;
}
