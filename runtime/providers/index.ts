// `tasuku-runtime/providers`: sandbox profiles and the three providers, on web-standard APIs only.
export type { Client } from "../protocol/client.ts";
export { TasukuError } from "../protocol/errors.ts";
export { decodeCatalog, type ProfileCatalog } from "./catalog.ts";
export { type AcquireOptions, acquire, type Lease } from "./lease.ts";
export {
  type CloudflareConfig,
  type DaytonaConfig,
  decodeProfile,
  type ExternalConfig,
  type ProviderName,
  type SandboxProfile,
} from "./profile.ts";
export type { RunReach } from "./reachable-hosts.ts";
export { renderHeader, type SecretScope, type SecretSource, type Secrets, secretReader } from "./secrets.ts";
export { type ProfileChoice, type SelectedProfile, selectProfile } from "./select.ts";
export { type SandboxOptions, withSandbox } from "./with-sandbox.ts";
