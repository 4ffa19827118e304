import { doctorOperation } from "../../statebox/operations/doctor.ts";
import { colors, plural, visible, visibleLines } from "../terminal/style.ts";
import { renderTable } from "../terminal/table.ts";
import { answer, contextFor, type Flags } from "./context.ts";

const PLAIN_SQL_VERDICT = `A sandbox can be made, with a copy of each database.
Not proved: that your app opens the copy, and that the SQL files work. None was run.`;

export default async function doctor(flags: Flags): Promise<number> {
  const result = await doctorOperation.run({}, contextFor(flags));
  answer(flags, result, () => {
    const { ok, command, databases, problems, warnings } = result;
    const { bold, cyan, green, red, yellow } = colors(process.stdout);
    const outcome = (reached: boolean | null): string => {
      if (reached === null) return command === null ? "" : "not tried";
      return reached ? green("the command reached its fork") : red("the command did not reach its fork");
    };
    const table = renderTable([
      [bold("Migrations"), visible(command ?? "SQL files, which statebox runs itself")],
      ...databases.map(({ name, path, reached }) => [
        bold(`Database ${name}`),
        `${visible(path)}  ${outcome(reached)}`,
      ]),
    ]);
    const described = (label: string, findings: typeof problems): string[] =>
      findings.map(({ message, fix }) => `${bold(label)} ${visibleLines(message)}\n  ${cyan("fix:")} ${visible(fix)}`);
    const success = command === null ? PLAIN_SQL_VERDICT : "The set-up works.";
    const verdict = ok ? green(success) : red(`${plural(problems.length, "problem")} to fix.`);
    return [table, ...described(yellow("warning:"), warnings), ...described(red("problem:"), problems), verdict].join(
      "\n\n",
    );
  });
  return result.ok ? 0 : 1;
}
