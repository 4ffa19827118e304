import { shellQuote } from "../../protocol/wording.ts";
import { VARIABLE_NAME } from "../../statebox/config/config.ts";
import { envOperation } from "../../statebox/operations/env.ts";
import { answer, contextFor, type Flags } from "./context.ts";

export default async function env(id: string | undefined, flags: Flags): Promise<void> {
  const variables = await envOperation.run({ id }, contextFor(flags));
  const lines = Object.entries(variables).flatMap(([name, value]) =>
    VARIABLE_NAME.test(name) ? `export ${name}=${shellQuote(value)}` : [],
  );
  answer(flags, variables, () => lines.join("\n"));
}
