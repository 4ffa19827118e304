import type { Run } from "../../protocol/run.ts";
import { colors, type Screen, visibleLines } from "../terminal/style.ts";

export function reportOutcome(
  { id, state, exit_code, signal, error, warnings, timings_ms, checks = [], cache }: Run,
  stderr: Screen = process.stderr,
): void {
  const { green, red, yellow } = colors(stderr);
  const lines = warnings.map(({ code, message }) => `${yellow("warning:")} ${visibleLines(`${message} (${code})`)}`);
  if (error) lines.push(`${red("error:")} ${visibleLines(`${error.message} (${error.code})`)}`);
  const how = signal ? `, by ${signal}` : exit_code ? `, with exit status ${exit_code}` : "";
  const paint = state === "completed" ? green : red;
  lines.push(
    `Run ${id} ${paint(state.replace("_", " "))} in ${(timings_ms.total / 1000).toFixed(1)} s${visibleLines(how)}.`,
  );
  if (cache) lines.push(`Cache: ${cache}.`);
  const failed = checks.filter(({ passed }) => !passed).map(({ name }) => name);
  if (failed.length > 0) lines.push(`Checks that ${red("did not pass")}: ${visibleLines(failed.join(", "))}.`);
  stderr.write(`${lines.join("\n")}\n`);
}
