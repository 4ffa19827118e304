/** The files that SQLite keeps beside a database. Callers rely on their order. */
export const sidecarsOf = (path: string): string[] => ["-wal", "-shm", "-journal"].map((suffix) => path + suffix);

export const withSidecars = (path: string): string[] => [path, ...sidecarsOf(path)];
