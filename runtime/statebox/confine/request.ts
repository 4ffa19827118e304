// What a user can ask of a confined command, and what that becomes once it is checked.
import { Type } from "@sinclair/typebox";
import { RunRequest } from "../../protocol/request.ts";
import { Strict } from "../../protocol/schema.ts";

const { egress, secret_hosts } = RunRequest.properties;
export const Texts = Type.Optional(Type.Array(Type.String({ minLength: 1 })));

/** Fields of each operation that starts a command. All but the first need it to be confined. */
export const confineFields = {
  confine: Type.Optional(Type.Boolean({ description: "By default, as statebox.yml or the sandbox's past says" })),
  egress,
  secret_hosts,
  allow_read: Texts,
  allow_write: Texts,
  allow_private: Texts,
};
const ConfineFields = Strict(confineFields);
export type ConfineFields = typeof ConfineFields.static;

export interface Access {
  /** Holds the real secrets, and goes to the proxy only. */
  request: RunRequest;
  read: string[];
  write: string[];
  privateRanges: string[];
}

/** Runs a sandbox's own code where it can write only to its worktree and to the folders of `databases`. */
export type ConfinedShell = (
  argv: string[],
  options: { cwd: string; env: Record<string, string>; databases: Record<string, string> },
) => Promise<{ code: number; output: string }>;
