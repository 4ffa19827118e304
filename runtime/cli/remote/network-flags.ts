// The flags that decide what a run may reach and who holds its secrets. Imports little: every start reads it.

import { type Command, Option } from "commander";
import type { EgressPolicy, RunRequest } from "../../protocol/request.ts";
import { repeatable } from "../repeatable.ts";

export interface NetworkFlags {
  secret?: string[];
  setupSecret?: string[];
  setupOnlySecret?: string[];
  secretHost?: string[];
  credentialMode?: NonNullable<RunRequest["credential_mode"]>;
  egress?: EgressPolicy["tier"];
  allow?: string[];
  forward?: string[];
  setupEgress?: EgressPolicy["tier"];
  setupAllow?: string[];
  setupForward?: string[];
}

const TIERS = ["none", "allowlist", "open"];

export function addNetworkFlags(command: Command): Command {
  const modes = new Option("--credential-mode <mode>", "OUTBOUND gives the run placeholders for its secrets");
  return command
    .option("--secret <name>", "a variable from here that is masked and never stored; repeatable", repeatable)
    .option("--setup-secret <name>", "a secret that the setup commands get too; repeatable", repeatable)
    .option("--setup-only-secret <name>", "a secret that only the setup commands get; repeatable", repeatable)
    .addOption(modes.choices(["INLINE", "OUTBOUND"]))
    .option("--secret-host <name=host>", "where a secret may be sent, with OUTBOUND; repeatable", repeatable)
    .addOption(new Option("--egress <tier>", "what the run may reach").choices(TIERS))
    .option(
      "--allow <host>",
      "a hostname or *.suffix to allow, which implies --egress allowlist; repeatable",
      repeatable,
    )
    .option(
      "--forward <name=host:port>",
      "a variable that gets a loopback port to this service; repeatable",
      repeatable,
    )
    .addOption(new Option("--setup-egress <tier>", "what setup may reach, in place of the run's rules").choices(TIERS))
    .option("--setup-allow <host>", "like --allow, for --setup-egress; repeatable", repeatable)
    .option("--setup-forward <name=host:port>", "like --forward, for --setup-egress; repeatable", repeatable);
}
