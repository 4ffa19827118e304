// The schemas of the health reply and of an error reply.
import { Type } from "@sinclair/typebox";
import { CodeField, Count, Nullable, OneOf } from "./schema.ts";

export const IsolationMode = OneOf("enforce", "provider", "off");
export type IsolationMode = typeof IsolationMode.static;

export const Isolation = Type.Object({
  mode: IsolationMode,
  files: Type.Boolean({ description: "This server confines a run to its own files" }),
  network: Type.Boolean({ description: "This server leaves a run no way out but its proxy" }),
  host_ports: Type.Boolean({ description: "Services that listened before a run started are closed to it" }),
  signals: Type.Boolean({ description: "A run can't signal a process outside itself" }),
  landlock_abi: Nullable(Count),
  missing: Type.Array(Type.String(), { description: "Protections that this kernel lacks" }),
});
export type Isolation = typeof Isolation.static;

export const Health = Type.Object({
  status: OneOf("ok", "draining"),
  version: Type.String(),
  protocol: Type.Literal(1),
  profile: Type.String(),
  instance_id: Type.String(),
  runs: Type.Object({ active: Count, max: Count, available: Count }),
  queue: Type.Optional(Type.Object({ waiting: Count, max: Count }, { description: "Runs that wait for a slot" })),
  isolation: Isolation,
  credential_modes: Type.Optional(
    Type.Array(Type.String(), { description: "Each credential_mode that this host carries out itself" }),
  ),
});
export type Health = typeof Health.static;

export const Problem = Type.Object({
  status: Type.Integer(),
  code: CodeField,
  title: Type.String(),
  detail: Type.String(),
  errors: Type.Optional(Type.Array(Type.Object({ path: Type.String(), message: Type.String() }))),
});
export type Problem = typeof Problem.static;
