// The two orders in which migrations can run. They differ where numbers are not padded with
// zeros: by name, 10_b comes before 9_a.
export const ORDERS = ["name", "number"] as const;
export type Order = (typeof ORDERS)[number];

/** The first number in a name, which may have several parts: 7, V1.10, 2025-01-31-120000. */
const NUMBERED = /^(\D*)(\d+(?:[._-]\d+(?![a-z\d]))*)/i;
/** Flyway runs its repeatable migrations after all numbered ones. */
export const isRepeatable = (name: string): boolean => name.startsWith("R__");

function parse(name: string): { prefix: string; parts: bigint[] } {
  const [, prefix, digits] = NUMBERED.exec(name) ?? [];
  if (digits === undefined) return { prefix: name, parts: [] };
  // The 0 stands for the number, so that names with different prefixes keep their order by name.
  return { prefix: `${prefix}0`, parts: digits.split(/[._-]/).map(BigInt) };
}

/** The same for 007_a and 7_b. Undefined if the name has no number. */
export function numberOf(name: string): string | undefined {
  return parse(name).parts.join(".") || undefined;
}

export function shareNumber(left: string, right: string): boolean {
  const number = numberOf(left);
  return number !== undefined && number === numberOf(right) && parse(left).prefix === parse(right).prefix;
}

function compareBytes(left: string, right: string): number {
  return Buffer.compare(Buffer.from(left), Buffer.from(right));
}

/** Gives 0 for two names with the same number. */
export function compareNumbers(left: string, right: string): number {
  const [one, other] = [parse(left), parse(right)];
  const byPrefix = Number(isRepeatable(left)) - Number(isRepeatable(right)) || compareBytes(one.prefix, other.prefix);
  if (byPrefix !== 0) return byPrefix;
  for (const [index, part] of one.parts.entries()) {
    const otherPart = other.parts[index];
    if (otherPart !== undefined && part !== otherPart) return part < otherPart ? -1 : 1;
  }
  return one.parts.length - other.parts.length;
}

export function compareIn(order: Order): (left: { name: string }, right: { name: string }) => number {
  return ({ name: left }, { name: right }) =>
    (order === "number" ? compareNumbers(left, right) : 0) || compareBytes(left, right);
}
