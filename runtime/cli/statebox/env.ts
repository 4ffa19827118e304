import { exportLines } from "../../statebox/integrate/shell.ts";
import { envOperation } from "../../statebox/operations/env.ts";
import { answer, contextFor, type Flags } from "./context.ts";

export default async function env(id: string | undefined, flags: Flags): Promise<void> {
  const variables = await envOperation.run({ id }, contextFor(flags));
  answer(flags, variables, () => exportLines(variables));
}
