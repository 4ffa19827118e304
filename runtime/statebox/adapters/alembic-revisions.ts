// Alembic records only the newest revision of each branch. Every revision's file names its parents,
// so the revisions that a database has had are the recorded ones and their ancestors.
import type { MigrationOnDisk, Outcome, Records } from "./adapter.ts";
import { assigned, readPython } from "./python.ts";
import { stringsIn } from "./tool-config.ts";

interface Revision {
  path: string;
  id: string;
  /** Another revision may depend on it by one of these. */
  labels: string[];
  parents: string[];
}

function readRevision({ path, file }: MigrationOnDisk): Revision[] {
  const code = readPython(file);
  const valuesOf = (name: string): string[] => stringsIn(assigned(code, name) ?? "");
  const parents = [...valuesOf("down_revision"), ...valuesOf("depends_on")];
  return valuesOf("revision").map((id) => ({ path, id, labels: valuesOf("branch_labels"), parents }));
}

/** The paths of the revisions `ids` and of their ancestors, going only through those that `mayPass`. */
function ancestry(revisions: Revision[], ids: string[], mayPass = (_: Revision): boolean => true): Set<string> {
  const byName = new Map(
    revisions.flatMap((revision) => [revision.id, ...revision.labels].map((name) => [name, revision])),
  );
  const names = new Set(ids);
  const paths = new Set<string>();
  // A set's iterator also visits what is added meanwhile.
  for (const name of names) {
    const revision = byName.get(name);
    if (!revision || !mayPass(revision)) continue;
    paths.add(revision.path);
    for (const parent of revision.parents) names.add(parent);
  }
  return paths;
}

export function judgeByAncestry(
  { before, after }: Records,
  planned: MigrationOnDisk[],
  known: MigrationOnDisk[],
): Map<string, Outcome> {
  const revisions = known.flatMap(readRevision);
  const [earlier, later] = [ancestry(revisions, before), ancestry(revisions, after)];
  // A new revision that was spliced in below one that the database has had looks applied, but never ran.
  const had = ancestry(revisions, before, ({ path }) => planned.some((migration) => migration.path === path));
  const isReadable = after.every((id) => revisions.some((revision) => revision.id === id));
  const judge = (path: string): Outcome => {
    if (had.has(path)) return "had";
    if (later.has(path)) return earlier.has(path) ? "skipped" : "ran";
    return isReadable && revisions.some((revision) => revision.path === path) ? "skipped" : "unmatched";
  };
  return new Map(planned.map(({ path }) => [path, judge(path)]));
}
