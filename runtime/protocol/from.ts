// `from` in a run request: the earlier work that a follow-up turn starts with. follow-up.ts turns
// the form that names a run into the form that names artifacts.
import { Type } from "@sinclair/typebox";
import { DATABASE_NAME, DATABASE_NAME_RULE } from "./databases.ts";
import { RunId, Sha256, Strict } from "./schema.ts";

export const FromRequest = Strict(
  {
    run: Type.Optional(RunId),
    changes: Type.Optional(Type.String({ ...Sha256, description: "An uploaded changes.bundle" })),
    base: Type.Optional(
      Type.String({
        pattern: "^([0-9a-f]{40}|[0-9a-f]{64})$",
        expected: "a full commit id",
        description: "The first run's base_commit. By default, the commit that `changes` builds on",
      }),
    ),
    database: Type.Optional(Type.String({ ...Sha256, description: "An uploaded sandbox.db" })),
    databases: Type.Optional(
      Type.Record(Type.String({ pattern: DATABASE_NAME.source }), Sha256, {
        additionalProperties: false,
        keys: DATABASE_NAME_RULE,
        description: "Each uploaded sandbox.NAME.db, by name",
      }),
    ),
    submodules: Type.Optional(Type.String({ ...Sha256, description: "An uploaded submodules.diff" })),
    session: Type.Optional(Type.String({ ...Sha256, description: "An uploaded session.jsonl, for agent.resume" })),
  },
  { description: "Either a finished run of this host, or an earlier run's artifacts" },
);
export type FromRequest = typeof FromRequest.static;

export const CHANGES_ARTIFACT = "changes.bundle";
export const SESSION_ARTIFACT = "session.jsonl";

/** The digests that `from` names, by JSON pointer. */
export function fromBlobs({
  changes,
  database,
  databases = {},
  submodules,
  session,
}: FromRequest = {}): Map<string, string> {
  const others = Object.entries(databases).map(([name, blob]) => [`databases/${name}`, blob] as const);
  const all = [...Object.entries({ changes, database, submodules, session }), ...others];
  return new Map(all.flatMap(([field, blob]) => (blob ? [[`/from/${field}`, blob]] : [])));
}
