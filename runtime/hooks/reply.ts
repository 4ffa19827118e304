import type { HookInput } from "./input.ts";

/** The form in which both agents take a hook's answer. `toUser` is shown, and the model does not see it. */
export function reply({ hook_event_name }: HookInput, fields: object, toUser?: string): string {
  return JSON.stringify({ hookSpecificOutput: { hookEventName: hook_event_name, ...fields }, systemMessage: toUser });
}
