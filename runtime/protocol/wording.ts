/** With commas between thousands. Not `toLocaleString`, whose first call loads locale data. */
export function grouped(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function plural(count: number, noun: string): string {
  return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** "a, b, c", or the first ten and how many more there are. */
export function someOf(names: string[]): string {
  const shown = names.slice(0, 10);
  return shown.join(", ") + (names.length > shown.length ? ` and ${grouped(names.length - shown.length)} more` : "");
}
