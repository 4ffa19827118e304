import type { FieldError } from "../protocol/errors.js";
export declare const InstanceClass: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"basic" | "standard">[]>;
export type InstanceClass = typeof InstanceClass.static;
declare const CloudflareConfig: import("@sinclair/typebox").TObject<{
    instance_class: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"basic" | "standard">[]>;
}>;
export type CloudflareConfig = typeof CloudflareConfig.static;
declare const DaytonaConfig: import("@sinclair/typebox").TObject<{
    api_url: import("@sinclair/typebox").TString;
    cpu: import("@sinclair/typebox").TInteger;
    memory_gb: import("@sinclair/typebox").TInteger;
    disk_gb: import("@sinclair/typebox").TInteger;
    auto_stop_minutes: import("@sinclair/typebox").TInteger;
    snapshot: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TString>;
    image: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TString>;
    network_allow_list: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TString>>;
}>;
export type DaytonaConfig = typeof DaytonaConfig.static;
declare const ExternalConfig: import("@sinclair/typebox").TObject<{
    base_url: import("@sinclair/typebox").TString;
    auth_header_template: import("@sinclair/typebox").TString;
    timeout_minutes: import("@sinclair/typebox").TInteger;
    credential_mode: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"INLINE" | "OUTBOUND">[]>>;
}>;
export type ExternalConfig = typeof ExternalConfig.static;
export type SandboxProfile = {
    provider: "CLOUDFLARE_CONTAINER";
    config: CloudflareConfig;
} | {
    provider: "DAYTONA";
    config: DaytonaConfig;
} | {
    provider: "EXTERNAL_RUNTIME";
    config: ExternalConfig;
};
export type ProviderName = SandboxProfile["provider"];
/** Every bad field of a profile, by JSON pointer. */
export declare function profileErrors(value: unknown): FieldError[];
/** Returns `value` unchanged if it is a profile. Otherwise throws `invalid_profile`, with each bad field in `errors`. */
export declare function decodeProfile(value: unknown): SandboxProfile;
export {};
