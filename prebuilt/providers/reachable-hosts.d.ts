import type { RunRequest } from "../protocol/request.js";
/** The part of a run's request that decides what its sandbox may reach. A whole request will do. */
export type RunReach = Pick<RunRequest, "egress" | "repository" | "agent">;
/**
 * The hosts that a run may reach, sorted: its allowlist, its repository's host and its model API.
 */
export declare function reachableHosts({ egress, repository, agent }: RunReach): string[] | "any";
