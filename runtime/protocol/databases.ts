// A sandbox has one main database and may have more, each under a name. These are the rules for the
// names, which statebox.yml, run requests, diffs and artifacts share.

export const MAIN_DATABASE = "main";
export const DATABASE_NAME = /^[A-Za-z][A-Za-z0-9_-]{0,31}$/;
export const DATABASE_NAME_RULE = "up to 32 letters, digits, dashes and underscores, starting with a letter";

/**
 * Says what is wrong with `name` as one of `names`. Names become file names, and some file systems
 * ignore case.
 */
export function databaseNameProblem(name: string, names: string[]): string | undefined {
  if (!DATABASE_NAME.test(name)) return `must be ${DATABASE_NAME_RULE}`;
  if (name.toLowerCase() === MAIN_DATABASE) return "is reserved for the main database";
  const twin = names.find((other) => other !== name && other.toLowerCase() === name.toLowerCase());
  return twin && `differs from ${twin} only in case`;
}

/** The artifact that holds a database as the sandbox left it. */
export function databaseArtifact(name: string): string {
  return name === MAIN_DATABASE ? "sandbox.db" : `sandbox.${name}.db`;
}

export function isDatabaseArtifact(artifact: string): boolean {
  const name = /^sandbox\.(.+)\.db$/.exec(artifact)?.[1] ?? MAIN_DATABASE;
  return DATABASE_NAME.test(name) && artifact === databaseArtifact(name);
}

/** Says which database a message is about. Messages about the main one stay as they are. */
export function aboutDatabase<T extends { message: string }>(name: string, notice: T): T {
  return name === MAIN_DATABASE ? notice : { ...notice, message: `Database ${name}: ${notice.message}` };
}

/** A table's name, with its database's before it unless that is the main one. */
export function qualified(database: string | undefined, name: string): string {
  return database === undefined || database === MAIN_DATABASE ? name : `${database}:${name}`;
}
