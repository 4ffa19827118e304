import type { FrozenChanges } from "../../changes/artifacts.ts";
import {
  type CellValue,
  type DatabaseChange,
  type Excerpt,
  mapDatabases,
  type RowContext,
  type RowSample,
  type TableChange,
} from "../../protocol/diff.ts";
import { MASK } from "../../protocol/spellings.ts";
import { maskText, startOfPartialSecret } from "../../secrets/mask.ts";

/** A shorter ending of a truncated value would often match the start of a secret by coincidence. */
const MIN_PREFIX_BYTES = 4;

/**
 * The diff with every secret masked. That includes a secret cut short by the end of a truncated
 * value, and one inside a blob, which the diff shows in hex.
 */
export function maskChanges(changes: FrozenChanges, secrets: readonly Buffer[]): FrozenChanges {
  const { files, warnings } = changes;
  if (secrets.length === 0) return { files, ...mapDatabases(changes), warnings };
  const text = (value: string): string => maskText(value, secrets);
  const partialAt = (bytes: Buffer, among = secrets): number | undefined => {
    const start = startOfPartialSecret(bytes, among);
    return bytes.length - start >= MIN_PREFIX_BYTES ? start : undefined;
  };
  const cell = (value: CellValue): CellValue => {
    if (value === null) return value;
    if (typeof value !== "object") return text(String(value)) === String(value) ? value : text(String(value));
    if ("integer" in value) return text(value.integer) === value.integer ? value : MASK;
    if ("text" in value) {
      const bytes = Buffer.from(text(value.text));
      const start = partialAt(bytes);
      return { ...value, text: bytes.toString("utf8", 0, start) + (start === undefined ? "" : MASK) };
    }
    if (!("blob" in value)) return value;
    const bytes = Buffer.from(value.blob, "hex");
    const isCutSecret = bytes.length < value.bytes && partialAt(bytes) !== undefined;
    return isCutSecret || secrets.some((secret) => bytes.includes(secret)) ? { ...value, blob: "" } : value;
  };
  const row = (cells: RowSample["key"]): RowSample["key"] =>
    Object.fromEntries(Object.entries(cells).map(([column, value]) => [text(column), cell(value)]));
  const table = <Table extends TableChange>(change: Table): Table => ({
    ...change,
    name: text(change.name),
    samples: change.samples.map(({ op, key, before, after }) => ({
      op,
      key: row(key),
      before: before && row(before),
      after: after && row(after),
    })),
  });
  // An excerpt is cut at both ends, and either cut may go through a secret.
  const reversed = secrets.map((secret) => Buffer.from(secret).reverse());
  const showsSecret = (bytes: Buffer): boolean =>
    secrets.some((secret) => bytes.includes(secret) || (bytes.length >= MIN_PREFIX_BYTES && secret.includes(bytes))) ||
    partialAt(bytes) !== undefined ||
    partialAt(Buffer.from(bytes).reverse(), reversed) !== undefined;
  const isSafe = ({ type, hunks }: Excerpt): boolean =>
    hunks
      .flatMap(({ lead, removed, added, trail }) => [lead + removed + trail, lead + added + trail])
      .every((side) => !showsSecret(Buffer.from(side, type === "blob" ? "hex" : "utf8")));
  const context = ({ unchanged, excerpts }: RowContext): RowContext => {
    const safe = Object.entries(excerpts ?? {}).flatMap(([name, one]) => (isSafe(one) ? [[text(name), one]] : []));
    return { unchanged: row(unchanged), ...(excerpts && { excerpts: Object.fromEntries(safe) }) };
  };
  const database = ({
    schema,
    tables,
    renames,
    losses,
    renamed_rows,
    row_context,
    compared,
  }: DatabaseChange): DatabaseChange => ({
    schema: schema.map((item) => ({
      ...item,
      name: text(item.name),
      before: item.before && text(item.before),
      after: item.after && text(item.after),
    })),
    tables: tables.map(table),
    ...(renames && {
      renames: renames.map(({ kind, table, from, to }) => ({
        kind,
        table: text(table),
        from: text(from),
        to: text(to),
      })),
    }),
    ...(losses && {
      losses: losses.map((loss) => ({
        ...loss,
        table: text(loss.table),
        ...(loss.column !== undefined && { column: text(loss.column) }),
        message: text(loss.message),
      })),
    }),
    ...(renamed_rows && { renamed_rows: renamed_rows.map((one) => ({ ...table(one), old_name: text(one.old_name) })) }),
    ...(row_context && {
      row_context: row_context.map((one) => ({
        table: text(one.table),
        samples: one.samples.map((sample) => sample && context(sample)),
      })),
    }),
    ...(compared === false && { compared }),
  });

  return {
    files: files.map((file) => ({
      ...file,
      path: text(file.path),
      ...(file.old_path ? { old_path: text(file.old_path) } : {}),
    })),
    ...mapDatabases(changes, database),
    warnings: warnings.map(({ code, message }) => ({ code, message: text(message) })),
  };
}
