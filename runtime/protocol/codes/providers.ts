import type { Area } from "./area.ts";

export const PROVIDERS = {
  title: "Providers and deployment",
  codes: {
    no_profile: {
      cause: "No sandbox profile was named, and there is no default.",
      remedy: "Name a profile, or set a default.",
    },
    unknown_profile: {
      cause: "There is no sandbox profile, or image profile, of this name.",
      remedy: "Use a name that the message lists.",
    },
    invalid_profile: {
      cause: "A sandbox profile has a missing, unknown or wrong field.",
      remedy: "Correct each field that the message names.",
    },
    invalid_template: {
      cause: "A header template in a profile is malformed.",
      remedy: "Correct it as the message says.",
    },
    secret_missing: {
      cause: "A secret that the profile needs is not set.",
      remedy: "Set the secret that the message names.",
    },
    secret_invalid: {
      cause: "A secret holds a character that an HTTP header can't carry, such as a line break.",
      remedy: "Set it again without that character.",
    },
    secret_without_hosts: {
      cause:
        "With `OUTBOUND` the run has only a placeholder for a secret, and no host is named to receive the real value.",
      remedy: "Name its hosts in `secret_hosts`.",
    },
    secret_hosts_not_applied: {
      cause: "The run named `secret_hosts`, but its `credential_mode` was `INLINE`, so it was given the real secrets.",
      remedy: "Ask for `OUTBOUND`, in the request or in the external host's profile.",
    },
    outbound_not_applied: {
      cause: "The run asked for `OUTBOUND`, but the server's isolation is `off`, so it was given the real secrets.",
      remedy: "Use a server with isolation `enforce`, and replace the secrets if the run was not trusted.",
    },
    setup_secrets_not_isolated: {
      cause:
        "The command's environment lacked the `setup_only_secrets`, but nothing else on this host keeps it from them.",
      remedy: "Use a server with isolation `enforce`, or a token that the command may have too.",
    },
    credential_mode_unsupported: {
      cause: "The profile does not offer the `credential_mode` that the run asks for, or its host can't carry it out.",
      remedy:
        "Choose another profile, or leave the field out. On an external host, `OUTBOUND` needs isolation `enforce`.",
    },
    egress_mismatch: {
      cause: "The run reaches other hosts than its sandbox was acquired for.",
      remedy: "Acquire the sandbox with the run's own egress, repository and agent.",
    },
    acquire_timeout: {
      cause: "The provider's sandbox was not ready in time.",
      remedy: "Try again, or raise `acquireTimeoutMs`.",
    },
    lease_timeout: {
      cause: "The sandbox was held for longer than `timeoutMs`.",
      remedy: "Raise `timeoutMs`, or do less in one lease.",
    },
    lease_released: {
      cause: "The sandbox was used after its release.",
      remedy: "Acquire a new one.",
    },
    release_failed: {
      cause: "The provider's sandbox, or a run on it, could not be removed.",
      remedy: "Remove it at the provider, where it may still cost money.",
    },
    provider_error: {
      cause: "Daytona's API answered with an error.",
      remedy: "Read its answer in the message.",
    },
    untrusted_host: {
      cause: "Daytona named an address to which credentials are never sent.",
      remedy: "Try again. If it persists, report the message.",
    },
    sandbox_failed: {
      cause: "The Daytona sandbox, or the server in it, did not start.",
      remedy: "Check that the snapshot is a tasuku-runtime image.",
    },
    image_missing: {
      cause: "The profile names no Daytona snapshot, and there is no image to make one from.",
      remedy: "Push the image to a registry, and put its pinned reference in the profile's `snapshot`.",
    },
    invalid_image: {
      cause: "The image reference is not one that Daytona accepts.",
      remedy: "Correct it as the message says.",
    },
    snapshot_mismatch: {
      cause: "The Daytona snapshot has other resources, or another image, than were asked for.",
      remedy: "Change the profile, or register a snapshot under a new name.",
    },
    snapshot_unavailable: {
      cause: "The Daytona snapshot is missing, or is not ready for use.",
      remedy: "Register it with `deploy/daytona/register-snapshot.ts`.",
    },
    container_unavailable: {
      cause: "The Worker's container did not start, or the Worker was deployed without containers.",
      remedy: "Try again, and check the deployment's containers.",
    },
    usage: {
      cause: "A script in `deploy/` got a wrong argument or setting.",
      remedy: "Correct it as the message says.",
    },
  },
} satisfies Area;
