import { type FromRequest } from "./from.js";
import type { RunRequest } from "./request.js";
import { type Artifact, type Run } from "./run.js";
/** What a run began with. It is stored with the run, and holds no secret. */
export interface Origin extends Pick<RunRequest, "repository" | "database" | "databases"> {
    /** Whether the repository was fetched with a token. */
    hadToken: boolean;
}
export interface EarlierRun {
    run: Run;
    /** Absent for a run that was stored before follow-up turns existed. */
    origin?: Origin | undefined;
}
export declare function originOf({ repository, database, databases }: RunRequest): Origin;
/** `artifacts` are those of the earlier run that the new request names. */
export declare function resolveFollowUp(request: RunRequest, earlier: EarlierRun | undefined): {
    request: RunRequest;
    artifacts: Artifact[];
};
/**
 * The `from` that goes on with a finished run on any host, once `artifacts` are uploaded there.
 * `resume` names the agent that is to go on with its conversation. Throws `run_not_continuable`
 * if the artifacts don't hold all of the run's work.
 */
export declare function continuation(run: Run, { resume }?: {
    resume?: string | undefined;
}): {
    from: FromRequest;
    artifacts: Artifact[];
};
