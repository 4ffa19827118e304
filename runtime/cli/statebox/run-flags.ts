import { AGENT_NAMES } from "../../protocol/agents.ts";
import type { Permissions } from "../../statebox/agents/options.ts";
import type { ConfineFields } from "../../statebox/confine/request.ts";
import { showOperation } from "../../statebox/operations/show.ts";
import type { RequestFlags } from "../remote/request-flags.ts";
import { contextFor } from "./context.ts";
import type { CreateFlags } from "./create.ts";
import type { HostFlags } from "./remote-host.ts";

export interface RunFlags extends CreateFlags, HostFlags, RequestFlags {
  local?: boolean;
  attempts?: string;
  continue?: string;
  permissions?: Permissions;
  confine?: boolean;
  allowRead?: string[];
  allowWrite?: string[];
  allowPrivate?: string[];
}

/** Only the fields whose flags were given. */
export function confineInput({ confine, allowRead, allowWrite, allowPrivate }: RunFlags): ConfineFields {
  const fields = { confine, allow_read: allowRead, allow_write: allowWrite, allow_private: allowPrivate };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}

/** With --continue, the agent and the machine are those of the turn before, unless a flag names others. */
export async function withEarlierTurn(command: string[], flags: RunFlags): Promise<RunFlags> {
  if (flags.continue === undefined) return flags;
  const { agent, turns } = await showOperation.run({ id: flags.continue }, contextFor(flags));
  const name = command.length === 0 ? AGENT_NAMES.find((known) => known === agent?.name) : undefined;
  const places = [flags.local, flags.on, flags.url, flags.kind, flags.remote];
  const isPlaced = flags.confine || places.some((place) => place !== undefined);
  return { ...(name ? { agent: name } : {}), ...(isPlaced ? {} : placeOf(turns.at(-1)?.host ?? null)), ...flags };
}

function placeOf(host: string | null): RunFlags {
  if (host === null) return { local: true };
  return /^https?:\/\//.test(host) ? { url: host } : { on: host };
}
