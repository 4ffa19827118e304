import type { ProfileCatalog } from "./catalog.js";
import type { SandboxProfile } from "./profile.js";
import type { SecretScope } from "./secrets.js";
export interface ProfileChoice {
    /** A profile asked for by name. */
    name?: string | undefined;
    /** The kind of run, such as `review`. */
    kind?: string | undefined;
    /** The names that a repository chose: the `provider` section of statebox.yml. */
    repository?: {
        default?: string | null | undefined;
        kinds?: Record<string, string> | undefined;
    } | undefined;
    /** Profiles that a controller keeps for this repository. They read only the repository's secrets. */
    repositoryProfiles?: Record<string, SandboxProfile> | undefined;
}
export interface SelectedProfile {
    name: string;
    profile: SandboxProfile;
    scope: SecretScope;
    chosenBy: "name" | "kind" | "repository" | "instance";
}
/** The first of: the name, the repository's choice for the kind, its default, the instance's default. */
export declare function selectProfile(catalog: ProfileCatalog, choice?: ProfileChoice): SelectedProfile;
