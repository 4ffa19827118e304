// An operation is one thing that a user can do, such as `create` or `promote`. Every front end calls
// these and nothing below them, so all front ends behave alike. Each has a schema for its input and its
// output, prints nothing, and leaves nothing open when it ends.

import type { Static, TSchema } from "@sinclair/typebox";
import { TasukuError } from "../../protocol/errors.ts";
import { decode } from "../../protocol/validate.ts";
import { askParent, isInsideConfinement, type Offered } from "../confine/parent.ts";
import type { Context } from "../context.ts";
import type { Project } from "../project.ts";
import { loadProject } from "./load-project.ts";

/** An optional field may also be given as undefined, as an absent flag is. */
export type InputOf<Schema extends TSchema> = {
  [Key in keyof Static<Schema>]: Static<Schema>[Key] | (undefined extends Static<Schema>[Key] ? undefined : never);
};

interface Description<Input extends TSchema, Output extends TSchema> {
  input: Input;
  output: Output;
  /** Whether it leaves sandboxes, snapshots, branches and the real database as they are. */
  readOnly: boolean;
  /** Its name for a confined command, whose statebox asks the one outside to run it. Without one it is refused there. */
  offeredAs?: Offered;
}

/** `Hooks` are callbacks that only this operation takes. They are passed along with the context. */
export interface Operation<Input extends TSchema, Output extends TSchema, Hooks> extends Description<Input, Output> {
  /** Checks the input first. Rejects with the code `interrupted` if it stopped for an abort. */
  run(input: InputOf<Input>, context: Context & Hooks): Promise<Static<Output>>;
}

/** For an operation that works on an existing project, which is opened for it and closed afterwards. */
export function defineOperation<Input extends TSchema, Output extends TSchema, Hooks = unknown>(
  definition: Description<Input, Output> & {
    run(project: Project, input: Static<Input>, hooks: Hooks): Promise<NoInfer<Static<Output>>>;
  },
): Operation<Input, Output, Hooks> {
  return defineWithoutProject<Input, Output, Hooks>({
    ...definition,
    async run(input, context) {
      const project = await loadProject(context);
      using _ = project.ledger;
      return await definition.run(project, input, context);
    },
  });
}

export function defineWithoutProject<Input extends TSchema, Output extends TSchema, Hooks = unknown>(
  definition: Description<Input, Output> & {
    run(input: Static<Input>, context: Context & Hooks): Promise<NoInfer<Static<Output>>>;
  },
): Operation<Input, Output, Hooks> {
  return {
    ...definition,
    async run(input, context) {
      const { signal } = context;
      try {
        signal.throwIfAborted();
        if (isInsideConfinement()) return (await askParent(definition.offeredAs, input, context)) as Static<Output>;
        return await definition.run(decode(definition.input, input, "The input", "bad_usage"), context);
      } catch (error) {
        if (!signal.aborted || error !== signal.reason || error instanceof TasukuError) throw error;
        throw new TasukuError("interrupted", "The operation was cancelled.", { cause: error });
      }
    },
  };
}
