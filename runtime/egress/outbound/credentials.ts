// Replaces a run's secrets with placeholders, and works out where each real value may be sent.
// The files of this folder are shared with the Cloudflare Worker, so they use no Bun or Node API.
import { MODEL_APIS, modelHosts } from "../../protocol/agents.ts";
import type { FieldError } from "../../protocol/errors.ts";
import type { RunRequest } from "../../protocol/request.ts";
import type { Warning } from "../../protocol/schema.ts";

/** The part of a request that decides where its secrets may go. A whole request will do. */
export type SecretFields = Pick<RunRequest, "agent" | "repository" | "secrets" | "secret_hosts">;

/** Contains a secret, so it is never stored. */
export interface Credential {
  placeholder: string;
  value: string;
  hosts: string[] | "repository";
}

function hostsOf(
  name: string,
  { agent, secret_hosts = {}, secrets = {}, repository }: SecretFields,
): Credential["hosts"] {
  // A secret with the same value as the repository's token gets the same restriction.
  if (secrets[name] === repository?.token) return "repository";
  const listed = Object.hasOwn(secret_hosts, name) ? secret_hosts[name] : undefined;
  const isAgentKey = agent && MODEL_APIS[agent.name].keyNames.includes(name);
  return listed ?? (isAgentKey ? modelHosts(agent) : []);
}

export function newCredential(value: string, hosts: Credential["hosts"]): Credential {
  return { placeholder: `tasuku-placeholder-${crypto.randomUUID().replaceAll("-", "")}`, value, hosts };
}

/** The secrets as the run gets them, and what the placeholders stand for. An empty one stays empty. */
export function replaceSecrets(request: SecretFields): { secrets: Record<string, string>; credentials: Credential[] } {
  const credentials: Credential[] = [];
  const entries = Object.entries(request.secrets ?? {}).map(([name, value]) => {
    if (value === "") return [name, value];
    const credential = newCredential(value, hostsOf(name, request));
    credentials.push(credential);
    return [name, credential.placeholder];
  });
  return { secrets: Object.fromEntries(entries), credentials };
}

export function secretWarnings(request: SecretFields): Warning[] {
  const unusable = Object.keys(request.secrets ?? {}).filter((name) => hostsOf(name, request).length === 0);
  if (unusable.length === 0) return [];
  const message = `The run has only a placeholder for ${unusable.join(", ")}, and secret_hosts names no host for the real value.`;
  return [{ code: "secret_without_hosts", message }];
}

export const MUST_BE_HTTPS = "must be https, as credentials are added over HTTPS only";

/** The fields of a request that can't work with placeholders. */
export function credentialErrors(request: SecretFields): FieldError[] {
  const { agent, secrets = {} } = request;
  const errors: FieldError[] = [];
  if (agent?.base_url !== undefined && new URL(agent.base_url).protocol === "http:") {
    errors.push({ path: "/agent/base_url", message: MUST_BE_HTTPS });
  }
  for (const [name, value] of Object.entries(secrets)) {
    if (hostsOf(name, request).length > 0 && /[^ -~]/.test(value)) {
      errors.push({ path: `/secrets/${name}`, message: "must be one line of printable ASCII, to go in a header" });
    }
  }
  return errors;
}
