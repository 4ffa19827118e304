import { rewindOperation } from "../../statebox/operations/rewind.ts";
import { colors } from "../terminal/style.ts";
import { answer, contextFor, type Flags } from "./context.ts";
import { checkpointLabel, nextSteps } from "./format.ts";

export default async function rewind(
  typed: string,
  point: string,
  flags: Flags & { only?: "files" | "data" },
): Promise<void> {
  const result = await rewindOperation.run({ id: typed, point, only: flags.only }, contextFor(flags));
  answer(flags, result, () => {
    const { id, rewound_to, saved, only } = result;
    const done = `Rewound the ${only ?? "files and data"} of ${id} to ${checkpointLabel(rewound_to)}.`;
    const wayBack = nextSteps([["Take it back", `statebox rewind ${id} ${saved.number}`]], colors(process.stdout));
    return `${done}\n${wayBack}`;
  });
}
