const UNITS: Record<string, number> = { KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30 };

/** Reads a size as settings and flags give it. */
export function parseSize(text: string): number {
  const [, digits, unit = ""] = /^(\d{1,15}) ?(KiB|MiB|GiB)?$/i.exec(text) ?? [];
  const [, size = 1] = Object.entries(UNITS).find(([name]) => name.toLowerCase() === unit.toLowerCase()) ?? [];
  const bytes = Number(digits) * size;
  if (Number.isSafeInteger(bytes) && bytes > 0) return bytes;
  throw new Error(`"${text}" is not a size, such as 1048576 or 64MiB.`);
}

/** In the units that `parseSize` reads, so that a limit is shown as it was given. */
export function formatSize(bytes: number): string {
  const [unit, size] = Object.entries(UNITS).findLast(([, each]) => bytes >= each) ?? ["bytes", 1];
  return `${Number((bytes / size).toFixed(2))} ${unit}`;
}
