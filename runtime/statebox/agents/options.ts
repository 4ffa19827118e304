// The choices of `agent run`. Imports nothing: every start of the command line reads it.

/**
 * What a local agent may do with nobody there to ask.
 * `standard`: edit the worktree and run shell commands, within the agent's own guards and the user's rules.
 * `settings`: only what the user's own settings allow. `all`: everything, with the agent's guards off.
 */
export const PERMISSIONS = ["standard", "settings", "all"] as const;
export type Permissions = (typeof PERMISSIONS)[number];

export const MAX_ATTEMPTS = 32;
