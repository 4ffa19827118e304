import { type SandboxProfile } from "./profile.js";
export interface ProfileCatalog {
    version: 1;
    default?: string | null;
    profiles: Record<string, SandboxProfile>;
}
/** Returns `value` unchanged if it is a catalog. Otherwise throws `invalid_profile`, with each bad field in `errors`. */
export declare function decodeCatalog(value: unknown): ProfileCatalog;
