import { type SandboxProfile } from "./profile.js";
export interface ProfileCatalog {
    version: 1;
    default?: string | null;
    profiles: Record<string, SandboxProfile>;
}
/** Whether a document is meant as a catalog rather than as a single profile, valid or not. */
export declare function looksLikeCatalog(value: unknown): boolean;
/** Returns `value` unchanged if it is a catalog. Otherwise throws `invalid_profile`, with each bad field in `errors`. */
export declare function decodeCatalog(value: unknown): ProfileCatalog;
