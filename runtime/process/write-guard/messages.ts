// The messages between the guard process and its parent: one `GuardOrder` on the guard's stdin, and
// `GuardReport`s as lines of JSON on its stdout.

/** The guard process gets the command's stdin, stdout and stderr as these descriptors. */
export const COMMAND_STDIO = [3, 4, 5] as const;

export interface GuardedDatabase {
  /** As the user gave it, so perhaps through links. */
  path: string;
  /** The file itself and the three that SQLite keeps beside it. Any of them may be missing. */
  files: Record<"main" | "wal" | "shm" | "journal", string>;
}

export interface GuardOrder {
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  /** Whether the command leads a session of its own. */
  detached: boolean;
  databases: GuardedDatabase[];
}

/** What the command did, by the `path` of each database. */
export interface Observations {
  /** For each database, the first denied action and the file that it was aimed at. */
  denied: { database: string; file: string; action: "write to" | "delete" | "move" | "replace" }[];
  /** The databases that it opened read-write, which SQLite does even to read. */
  opened: string[];
  /**
   * The databases for which the guard created an empty -wal or -shm, so that they could be read.
   */
  leftSidecars: string[];
  /** A program that can't work under the guard, such as sudo. */
  blockedProgram: string | undefined;
}

export type GuardReport =
  | { type: "unavailable"; reason: string }
  | { type: "error"; message: string }
  | { type: "started"; pid: number }
  | { type: "exit"; code: number; observations: Observations };
