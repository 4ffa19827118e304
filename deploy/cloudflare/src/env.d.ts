declare module "*.jsonc" {
  const text: string;
  export default text;
}

declare namespace Cloudflare {
  interface GlobalProps {
    mainModule: typeof import("./index.ts");
  }

  interface Env {
    STANDARD_RUNS: DurableObjectNamespace<import("./run/object.ts").RunObject>;
    BASIC_RUNS: DurableObjectNamespace<import("./run/object.ts").RunObject>;
    REGISTRY: DurableObjectNamespace<import("./registry.ts").Registry>;
    STORE: R2Bucket;
    [setting: `TASUKU_${string}`]: unknown;
  }
}
