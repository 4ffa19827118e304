// Decides which sandbox profile a run uses.
import { TasukuError } from "../protocol/errors.ts";
import { intendedWord } from "../protocol/nearest.ts";
import type { ProfileCatalog } from "./catalog.ts";
import type { SandboxProfile } from "./profile.ts";
import type { SecretScope } from "./secrets.ts";

export interface ProfileChoice {
  /** A profile asked for by name. */
  name?: string | undefined;
  /** The kind of run, such as `review`. */
  kind?: string | undefined;
  /** The names that a repository chose: the `provider` section of statebox.yml. */
  repository?: { default?: string | null | undefined; kinds?: Record<string, string> | undefined } | undefined;
  /** Profiles that a controller keeps for this repository. They read only the repository's secrets. */
  repositoryProfiles?: Record<string, SandboxProfile> | undefined;
}

export interface SelectedProfile {
  name: string;
  profile: SandboxProfile;
  scope: SecretScope;
  chosenBy: "name" | "kind" | "repository" | "instance";
}

function ownValue<T>(table: Record<string, T> | undefined, key: string | undefined): T | undefined {
  return table && key !== undefined && Object.hasOwn(table, key) ? table[key] : undefined;
}

/** The first of: the name, the repository's choice for the kind, its default, the instance's default. */
export function selectProfile(catalog: ProfileCatalog, choice: ProfileChoice = {}): SelectedProfile {
  const { kind, repository, repositoryProfiles } = choice;
  const candidates = [
    ["name", choice.name, ""],
    ["kind", ownValue(repository?.kinds, kind), `, which the repository chose for the kind ${JSON.stringify(kind)}`],
    ["repository", repository?.default, ", which the repository chose as its default"],
    ["instance", catalog.default, ", which is the default"],
  ] as const;
  const known = Object.keys({ ...catalog.profiles, ...repositoryProfiles });
  const listing = known.length > 0 ? `The profiles are: ${known.join(", ")}.` : "No profile is defined.";

  for (const [chosenBy, name, origin] of candidates) {
    if (name === undefined || name === null) continue;
    const ofRepository = chosenBy === "instance" ? undefined : ownValue(repositoryProfiles, name);
    const profile = ofRepository ?? ownValue(catalog.profiles, name);
    if (profile) return { name, profile, scope: ofRepository ? "repository" : "organization", chosenBy };
    // An unknown name is an error. Falling back would send the run and its secrets to a host that
    // nobody chose.
    const meant = intendedWord(name, known);
    throw new TasukuError("unknown_profile", `There is no sandbox profile ${JSON.stringify(name)}${origin}.`, {
      hint: meant ? `Did you mean ${meant}?` : listing,
      kind: "usage",
    });
  }
  throw new TasukuError("no_profile", "No sandbox profile was named, and there is no default.", {
    hint: listing,
    kind: "usage",
  });
}
