export type { Client } from "../protocol/client.js";
export { TasukuError } from "../protocol/errors.js";
export { decodeCatalog, type ProfileCatalog } from "./catalog.js";
export { type AcquireOptions, acquire, type Lease } from "./lease.js";
export { type CloudflareConfig, type DaytonaConfig, decodeProfile, type ExternalConfig, type ProviderName, type SandboxProfile, } from "./profile.js";
export type { RunReach } from "./reachable-hosts.js";
export { renderHeader, type SecretScope, type SecretSource, type Secrets, secretReader } from "./secrets.js";
export { type ProfileChoice, type SelectedProfile, selectProfile } from "./select.js";
export { type SandboxOptions, withSandbox } from "./with-sandbox.js";
