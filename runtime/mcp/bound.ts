// Keeps a reply small enough for an agent's context. Whatever takes the most room is halved until the
// reply fits, so counts, errors and short lists stay whole, and it is still JSON of the same shape.

/** Below what either agent cuts off by itself. */
export const MAX_REPLY_BYTES = 24_000;
/** With more keys than this, an object is a collection, such as a wide row, and may lose some. */
const MAX_FIELDS = 40;
const MIN_CHARACTERS = 80;
const MAX_KEY_CHARACTERS = 200;

export interface Cut {
  /** Such as `diff.tables[0].samples`. */
  path: string;
  unit: "items" | "characters" | "keys";
  shown: number;
  total: number;
}

type Holder = Record<string, unknown>;

const sizeOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value) ?? "");

/** A copy that fits, with the list `cut` if anything was left out. */
export function bounded(reply: object): Holder {
  const copy: Holder = JSON.parse(JSON.stringify(reply));
  const cuts = new Map<string, Cut>();
  const withCuts = (): Holder => (cuts.size > 0 ? { ...copy, cut: [...cuts.values()] } : copy);
  while (sizeOf(withCuts()) > MAX_REPLY_BYTES) {
    const cut = halveWithin(copy, "");
    if (!cut) break;
    const total = cuts.get(cut.path)?.total ?? cut.total;
    for (const path of cuts.keys()) if (isLeftOut(path, cut)) cuts.delete(path);
    cuts.set(cut.path, { ...cut, total });
  }
  return withCuts();
}

function isLeftOut(path: string, cut: Cut): boolean {
  return path.startsWith(`${cut.path}[`) && Number.parseInt(path.slice(cut.path.length + 1), 10) >= cut.shown;
}

/** Halves the largest member that can be halved. */
function halveWithin(holder: Holder, path: string): Cut | undefined {
  const members = Object.keys(holder).map((key) => ({ key, size: sizeOf(holder[key]) }));
  for (const { key } of members.sort((one, other) => other.size - one.size)) {
    const field = path === "" ? key : `${path}.${key}`;
    const cut = halve(holder, key, Array.isArray(holder) ? `${path}[${key}]` : field);
    if (cut) return cut;
  }
  return undefined;
}

function halve(holder: Holder, key: string, path: string): Cut | undefined {
  const value = holder[key];
  if (typeof value === "string" && value.length > MIN_CHARACTERS) {
    const shown = Math.floor(value.length / 2);
    holder[key] = value.slice(0, shown).toWellFormed();
    return { path, unit: "characters", shown, total: value.length };
  }
  if (typeof value !== "object" || value === null) return undefined;
  const entries = Object.entries(value);
  const isList = Array.isArray(value);
  const isCollection = entries.length > (isList ? 1 : MAX_FIELDS);
  // A row's keys are the names of columns, which can be of any length.
  const named = entries.filter(([name]) => name.length <= MAX_KEY_CHARACTERS);
  if (named.length < entries.length) {
    holder[key] = Object.fromEntries(named);
    return { path, unit: "keys", shown: named.length, total: entries.length };
  }
  // A few large members are each shortened, so that one big table does not push the others out.
  const largest = entries.reduce((most, [, member]) => Math.max(most, sizeOf(member)), 0);
  const isLopsided = largest * 5 > sizeOf(value) && largest > MAX_REPLY_BYTES / 20;
  const within = !isCollection || isLopsided ? halveWithin(value as Holder, path) : undefined;
  if (within || !isCollection) return within;
  const shown = Math.ceil(entries.length / 2);
  holder[key] = isList ? value.slice(0, shown) : Object.fromEntries(entries.slice(0, shown));
  return { path, unit: isList ? "items" : "keys", shown, total: entries.length };
}
