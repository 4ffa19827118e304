// The compiled binary and the image's bundle. Each is both commands: the name that it was called by decides which.
// It is also every helper process, from source too.
import { basename } from "node:path";
import { ROLE_FLAG, type Role } from "../process/self.ts";

const roles: Record<Role, () => Promise<unknown>> = {
  acp: () => import("../agents/acp/client-process.ts"),
  launcher: () => import("../process/launcher/launcher-process.ts"),
  snapshot: () => import("../database/snapshot-process.ts"),
  replace: () => import("../database/live/replace-process.ts"),
  sql: () => import("../database/scripts/script-process.ts"),
  query: () => import("../database/query/query-process.ts"),
  chore: () => import("../statebox/operations/chore-process.ts"),
  compare: () => import("../changes/compare-process.ts"),
  page: () => import("../ui/page-process.ts"),
  inspector: () => import("../runs/inspector/inspector-process.ts"),
  "write-guard": () => import("../process/write-guard/guard-process.ts"),
  "write-lock": () => import("../database/live/held-locks-process.ts"),
};

if (process.argv[2] === ROLE_FLAG) await roles[process.argv[3] as Role]();
else if (basename(process.argv0).startsWith("statebox")) await import("./statebox.ts");
else await import("./tasuku-runtime.ts");
