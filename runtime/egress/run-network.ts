// The one entry point to a confined run's network. It starts the proxy and the forwards, keeps the
// real secrets if the request asks for OUTBOUND, and gives each phase of the run its variables.
//
//   await using network = await openRunNetwork({ request, folder, privateRanges, onDecision });
//   const { env, secrets } = network.variables("command", ownVariables);
//   network.enter("command");
//   // Confine the command with network.confinement, and start it with { ...env, ...secrets }.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createSecureContext } from "node:tls";
import { modelHosts } from "../protocol/agents.ts";
import { egressOf, type Phase, secretsOf } from "../protocol/phases.ts";
import type { RunRequest } from "../protocol/request.ts";
import type { Warning } from "../protocol/schema.ts";
import { invalid } from "../protocol/validate.ts";
import { certificateVariables, trustedAuthorities } from "./certificates.ts";
import type { Keyring } from "./keyring.ts";
import { quietNodeOptions, writeNodePreload } from "./node-warning.ts";
import { credentialErrors, replaceSecrets, secretWarnings } from "./outbound/credentials.ts";
import { outboundPolicy } from "./outbound/policy.ts";
import { allowsNothing } from "./policy.ts";
import { type ProxyOptions, startProxy } from "./proxy.ts";

export interface NetworkOptions extends Omit<ProxyOptions, "policy" | "alwaysAllow" | "keyring"> {
  /** Only its egress rules, secrets, agent and repository are read. */
  request: RunRequest;
  /** A folder for files that the run must read and may not write. The caller removes it. */
  folder: string;
  /** More authorities to verify real hosts with. The run trusts them too. */
  extraCaFile?: string | undefined;
}

type Variables = Record<string, string>;

export interface RunNetwork extends AsyncDisposable {
  /** What the run's confinement must allow. */
  confinement: { proxyPort: number; forwardPorts: number[]; read: string[] };
  /** What the run has in place of its secrets. They are worthless once it has ended. */
  placeholders: string[];
  warnings: Warning[];
  /**
   * `env` is `inherited` with the network's variables, except any that the request itself sets.
   * With OUTBOUND, `secrets` holds placeholders.
   */
  variables(phase: Phase, inherited: Variables): { env: Variables; secrets: Variables };
  /** Puts a phase's rules in force, and closes the connections of the phase before. */
  enter(phase: Phase): void;
}

/** Nothing is allowed until a phase is entered. Throws if the request can't work with placeholders. */
export async function openRunNetwork(options: NetworkOptions): Promise<RunNetwork> {
  const { request, folder, extraCaFile, ...proxyOptions } = options;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const bundle = join(folder, "certificates.pem");
  const outbound = request.credential_mode === "OUTBOUND" ? await holdSecrets(request, bundle, extraCaFile) : undefined;
  const nodePreload = writeNodePreload(folder);
  const rules = { ...proxyOptions, alwaysAllow: modelHosts(request.agent) };

  await using opening = new AsyncDisposableStack();
  const proxy = opening.adopt(await startProxy({ ...rules, policy: { tier: "none" } }), (started) => started.close());
  const forwards = [request.egress, request.setup_egress].flatMap((policy) => policy?.forwards ?? []);
  const ports = new Map<object, number>();
  for (const forward of forwards) ports.set(forward, await proxy.openForward(forward));
  opening.move();
  const secretsIn = (phase: Phase): Variables =>
    secretsOf({ ...request, ...(outbound && { secrets: outbound.secrets }) }, phase);
  const requested = { ...request.env, ...request.variables };

  return {
    confinement: { proxyPort: proxy.port, forwardPorts: [...ports.values()], read: [folder] },
    placeholders: outbound?.keyring.credentials.map(({ placeholder }) => placeholder) ?? [],
    warnings: outbound ? secretWarnings(request) : [],
    variables(phase, inherited) {
      const policy = egressOf(request, phase);
      // Libraries such as nock break under a proxy, so a run that has no use for one is not told of it.
      const usesProxy = !allowsNothing({ ...rules, policy });
      const offered = {
        ...certificateVariables(outbound?.keyring.tls && bundle),
        ...(usesProxy && proxy.variables(policy)),
      };
      const env: Variables = {
        ...inherited,
        ...Object.fromEntries(Object.entries(offered).filter(([name]) => !Object.hasOwn(requested, name))),
        ...(usesProxy && quietNodeOptions(nodePreload, inherited)),
      };
      for (const forward of policy.forwards ?? []) env[forward.env] = String(ports.get(forward));
      return { env, secrets: secretsIn(phase) };
    },
    enter(phase) {
      const keyring = outbound && keyringFor(outbound.keyring, Object.values(secretsIn(phase)));
      proxy.changeRules({ policy: egressOf(request, phase), keyring });
    },
    [Symbol.asyncDispose]: proxy.close,
  };
}

/** Makes the placeholders and, if any is bound to a host, the run's authority and its `bundle`. */
async function holdSecrets(
  request: RunRequest,
  bundle: string,
  extraCaFile: string | undefined,
): Promise<{ secrets: Variables; keyring: Keyring }> {
  const errors = credentialErrors(request);
  if (errors.length > 0) throw invalid("The request", errors);
  const { secrets, credentials } = replaceSecrets(request);
  // The proxy has applied the tier before these rules are asked.
  const policy = { ...outboundPolicy(request, "any"), anyPort: true };
  if (credentials.every(({ hosts }) => hosts.length === 0)) {
    return { secrets, keyring: { policy, credentials, tls: undefined } };
  }
  const authority = await (await import("./authority.ts")).createAuthority();
  const trusted = await trustedAuthorities(extraCaFile === undefined ? [] : [extraCaFile]);
  writeFileSync(bundle, `${trusted}${authority.certificate}\n`);
  // Real hosts are verified without the run's own authority.
  const tls = { authority, trusted: createSecureContext({ ca: trusted }) };
  return { secrets, keyring: { policy, credentials, tls } };
}

/** A placeholder that another phase left in a file is good for no host. */
function keyringFor(keyring: Keyring, placeholders: string[]): Keyring {
  const credentials = keyring.credentials.map((credential) =>
    placeholders.includes(credential.placeholder) ? credential : { ...credential, hosts: [] },
  );
  return { ...keyring, credentials };
}
