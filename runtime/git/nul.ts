// Git's `-z` format, in which each record ends with a NUL, so that a path needs no quoting.

export const nulSeparated = (output: string): string[] => output.split("\0").filter(Boolean);

export const nulJoined = (records: string[]): string => records.map((record) => `${record}\0`).join("");
