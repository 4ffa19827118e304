import { usageError } from "../../protocol/errors.ts";
import type { AgentRequest, EgressForward, EgressPolicy, RunRequest } from "../../protocol/request.ts";
import { givenAgentOptions } from "./agent-flags.ts";
import { readInput, readJson, requireVariable, splitAssignment, toNumber, toSize } from "./flag-values.ts";
import type { RequestFlags } from "./request-flags.ts";

/** The part of a request that the shared flags decide. Fields without a flag are undefined. */
export async function requestFromFlags(command: string[], flags: RequestFlags): Promise<RunRequest> {
  const { setup, env, secret = [], setupSecret, setupOnlySecret, secretHost } = flags;
  if (command.length > 0 === (flags.agent !== undefined)) {
    throw usageError("Give either a command, after --, or --agent with --prompt.");
  }
  const shared = setupOnlySecret?.find((name) => secret.includes(name));
  if (shared)
    throw usageError(
      "--secret gives the command what --setup-only-secret keeps from it.",
      "Name each secret in only one of them.",
    );
  const secretNames = { "--secret": secret, "--setup-secret": setupSecret, "--setup-only-secret": setupOnlySecret };
  const secrets = Object.entries(secretNames).flatMap(([flag, names = []]) =>
    names.map((name) => [name, requireVariable(flag, name)]),
  );
  return {
    command: command.length > 0 ? command : undefined,
    agent: await agentFromFlags(flags),
    labels: flags.label && labelsFromFlags(flags.label),
    queue_seconds: toNumber("--queue-seconds", flags.queueSeconds),
    setup: setup?.map((line) => ["sh", "-c", line]),
    env: env && envFromFlags(env),
    secrets: secrets.length > 0 ? Object.fromEntries(secrets) : undefined,
    setup_secrets: setupSecret,
    setup_only_secrets: setupOnlySecret,
    credential_mode: flags.credentialMode,
    secret_hosts: secretHost && secretHostsFromFlags(secretHost),
    egress: policyFromFlags(
      flags.egress,
      flags.allow,
      flags.forward?.map((text) => readForward("--forward", text)),
    ),
    setup_egress: policyFromFlags(
      flags.setupEgress,
      flags.setupAllow,
      flags.setupForward?.map((text) => readForward("--setup-forward", text)),
    ),
    timeout_seconds: toNumber("--timeout", flags.timeout),
    limits: limitsFromFlags(flags),
  };
}

function envFromFlags(assignments: string[]): Record<string, string> {
  const pairs = assignments.map(splitAssignment);
  return Object.fromEntries(pairs.map(([name, value]) => [name, value ?? requireVariable("--env", name)]));
}

function secretHostsFromFlags(assignments: string[]): Record<string, string[]> {
  const hosts = new Map<string, string[]>();
  for (const [name, host = ""] of assignments.map(splitAssignment)) hosts.set(name, [...(hosts.get(name) ?? []), host]);
  return Object.fromEntries(hosts);
}

function limitsFromFlags({ memoryLimit, diskLimit }: RequestFlags): RunRequest["limits"] {
  if ((memoryLimit ?? diskLimit) === undefined) return undefined;
  return {
    ...(memoryLimit !== undefined && { memory_bytes: toSize("--memory-limit", memoryLimit) }),
    ...(diskLimit !== undefined && { disk_bytes: toSize("--disk-limit", diskLimit) }),
  };
}

function policyFromFlags(
  tier: EgressPolicy["tier"] | undefined,
  allow: string[] | undefined,
  forwards: EgressForward[] | undefined,
): EgressPolicy | undefined {
  if (!tier && !allow && !forwards) return undefined;
  return { tier: tier ?? (allow ? "allowlist" : "none"), allow: allow?.flatMap((list) => list.split(",")), forwards };
}

function readForward(flag: string, text: string): EgressForward {
  const [, env, bracketed, plain, port] = /^([^=]+)=(?:\[(.+)\]|([^:/@]+)):(\d+)$/.exec(text) ?? [];
  const host = bracketed ?? plain;
  // What was given is not repeated: it may be a database's URL, with its password.
  if (!env || !host) throw usageError(`${flag} takes NAME=HOST:PORT, as in PGPORT=db.example.com:5432.`);
  return { env, host, port: Number(port) };
}

async function agentFromFlags(flags: RequestFlags): Promise<AgentRequest | undefined> {
  const { agent, prompt, promptFile, model, baseUrl, outputSchema, mcpConfig } = flags;
  if (!agent) {
    const [option] = givenAgentOptions(flags);
    if (option) throw usageError(`${option} needs --agent.`);
    if ((prompt ?? promptFile ?? model ?? baseUrl ?? outputSchema) === undefined) return undefined;
    throw usageError("--prompt, --prompt-file, --model, --base-url and --output-schema need --agent.");
  }
  const task = promptFile === undefined ? prompt : await readInput("--prompt-file", promptFile);
  if (!task) throw usageError("--agent needs --prompt or --prompt-file.");
  return {
    name: agent,
    prompt: task,
    model,
    base_url: baseUrl,
    output_schema: outputSchema === undefined ? undefined : await readJson("--output-schema", outputSchema),
    command: flags.agentCommand === undefined ? undefined : ["sh", "-c", flags.agentCommand],
    keep_session: flags.keepSession,
    resume: flags.resume,
    max_turns: toNumber("--max-turns", flags.maxTurns),
    max_tokens: toNumber("--max-tokens", flags.maxTokens),
    mcp_servers: mcpConfig === undefined ? undefined : await readMcpServers(mcpConfig),
    instructions: flags.instructions === false ? false : undefined,
  };
}

function labelsFromFlags(pairs: string[]): Record<string, string> {
  const labels = new Map<string, string>();
  for (const [name, value] of pairs.map(splitAssignment)) {
    if (value === undefined) throw usageError(`--label takes NAME=VALUE, not "${name}".`);
    if (labels.has(name)) throw usageError(`--label: the name ${name} is given twice.`);
    labels.set(name, value);
  }
  return Object.fromEntries(labels);
}

/** The servers are checked with the rest of the request. */
async function readMcpServers(file: string): Promise<AgentRequest["mcp_servers"]> {
  const { mcpServers } = Object(await readJson("--mcp-config", file));
  if (!mcpServers) throw usageError(`--mcp-config: ${file} has no "mcpServers".`);
  return mcpServers;
}
