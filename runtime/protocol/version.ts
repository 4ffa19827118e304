import manifest from "../../package.json" with { type: "json" };

export const VERSION: string = manifest.version;
export const PROTOCOL_VERSION = 1;
export const DEFAULT_PORT = 8787;
