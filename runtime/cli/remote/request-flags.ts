// The flags that `tasuku-runtime run` and `statebox agent run --on` share. Imports little: every start reads it.

import { type Command, Option } from "commander";
import { AGENT_KINDS, type AgentKind } from "../../protocol/agents.ts";
import { repeatable } from "../repeatable.ts";
import { type AgentOptionFlags, addAgentOptionFlags } from "./agent-flags.ts";
import { addInputFlags, type InputFlags } from "./input-flags.ts";
import { addNetworkFlags, type NetworkFlags } from "./network-flags.ts";

export interface RequestFlags extends InputFlags, AgentOptionFlags, NetworkFlags {
  agent?: AgentKind;
  prompt?: string;
  promptFile?: string;
  model?: string;
  baseUrl?: string;
  outputSchema?: string;
  setup?: string[];
  env?: string[];
  timeout?: string;
  memoryLimit?: string;
  diskLimit?: string;
  label?: string[];
  queueSeconds?: string;
}

export function addRequestFlags(command: Command): Command {
  command
    .addOption(new Option("--agent <name>", "run a coding agent in place of a command").choices(AGENT_KINDS))
    .option("--prompt <text>", "the agent's task")
    .addOption(new Option("--prompt-file <file>", "the agent's task, from a file; - for stdin").conflicts("prompt"))
    .option("--model <model>", "the agent's model")
    .option("--base-url <url>", "the agent's model API")
    .option("--output-schema <file>", "a JSON Schema for the agent's answer");
  addAgentOptionFlags(command)
    .option("--label <name=value>", "a text pair to find the run by; repeatable", repeatable)
    .option("--queue-seconds <seconds>", "how long to wait for a slot if the host is full")
    .option("--setup <command>", "a shell command to run first; repeatable", repeatable)
    .option("--env <name[=value]>", "a variable for the run, by default with its value here; repeatable", repeatable);
  addNetworkFlags(command)
    .option("--memory-limit <size>", "the most memory that the run may use, such as 2GiB")
    .option("--disk-limit <size>", "the most space that the run's files may take, such as 10GiB")
    .option("--timeout <seconds>", "the limit for preparation, setup, command and checks together (default: 1800)");
  return addInputFlags(command);
}
