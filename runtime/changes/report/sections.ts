// The body of the review page: its files, and the schema and rows of each database.
import type { Diff, FileChange, SchemaChange } from "../../protocol/diff.ts";
import { grouped, plural } from "../../protocol/wording.ts";
import { changeWord, type ReviewedSchemaChange, reviewDatabases } from "../review.ts";
import { type CodeRenderer, createCodeRenderer } from "./code.ts";
import { createContents } from "./contents.ts";
import {
  badge,
  block,
  cutNote,
  html,
  lineTally,
  type Markup,
  renamedName,
  type SectionHeading,
  tally,
} from "./markup.ts";
import { type FilePatch, indexPatch } from "./patch.ts";
import { rowsSection } from "./row-tables.ts";
import { schemaLines } from "./schema-lines.ts";
import { type Reader, seeMore } from "./see-more.ts";
import { followersNote, NOT_COMPARED_NOTE, sectionTitle } from "./text.ts";

const MAX_LISTED_FILES = 2000;
const MAX_FILES_WITH_LINES = 300;
const MAX_SCHEMA_CHANGES = 300;
const FILE_LINES = 15_000;
const SCHEMA_LINES = 5000;
/** A browser lays out only what is open, so past these a block starts closed. */
const OPEN_BLOCKS = 25;
const OPEN_LINES = 400;

interface Sources {
  diff: Diff;
  patch: string;
  patchTruncated?: boolean | undefined;
  reader?: Reader | undefined;
}

export async function changeSections(sources: Sources): Promise<Markup> {
  const { diff, reader } = sources;
  const contents = createContents();
  const linked = new Set<string>();
  // The links at the top of the page lead to the first section of each kind.
  const heading = (kind: "Files" | "Schema" | "Rows", database?: string): SectionHeading => {
    const id = (linked.has(kind) ? `${kind}-${database}` : kind).toLowerCase();
    const title = kind === "Files" ? kind : sectionTitle(kind, database ?? "", diff);
    linked.add(kind);
    return { id, title, index: contents.section({ id, title }), more: seeMore(diff, reader, database) };
  };
  const sections = diff.files.length > 0 ? [await filesSection(sources, heading("Files"))] : [];
  for (const database of reviewDatabases(diff)) {
    const { schema, tables, compared } = database;
    if (schema.length > 0) sections.push(await schemaSection(schema, heading("Schema", database.name)));
    if (tables.length > 0) sections.push(rowsSection(tables, heading("Rows", database.name)));
    if (compared === false) {
      const { id, title } = heading("Rows", database.name);
      sections.push(html`<section id="${id}"><h2>${title}</h2><p class="empty">${NOT_COMPARED_NOTE}</p></section>`);
    }
  }
  return contents.around(sections);
}

async function filesSection(
  { diff: { files }, patch, patchTruncated }: Sources,
  { id, title, index, more }: SectionHeading,
): Promise<Markup> {
  const patchOf = indexPatch(patch);
  const code = createCodeRenderer(FILE_LINES, more?.patch);
  const blocks: Markup[] = [];
  let withLines = 0;
  let withoutLines = 0;
  for (const file of files.slice(0, MAX_LISTED_FILES)) {
    const part = patchOf(file);
    const id = index?.add({ name: file.path, change: file.status, note: lineTally(file) });
    if (part?.hunks && withLines < MAX_FILES_WITH_LINES && code.hasRoom()) {
      const open = withLines++ < OPEN_BLOCKS && file.additions + file.deletions <= OPEN_LINES;
      blocks.push(block(fileTitle(file, part), await code.render(part.hunks, file.path), { open, id }));
      continue;
    }
    const hasLines = file.additions + file.deletions > 0;
    if (hasLines) withoutLines++;
    blocks.push(block(fileTitle(file, part, hasLines && "lines not shown"), undefined, { id }));
  }
  const unlisted =
    files.length > blocks.length &&
    `Only the first ${grouped(blocks.length)} of ${plural(files.length, "file")} are listed.`;
  const cuts = [
    withoutLines > 0 && `The lines of ${plural(withoutLines, "file")} are not shown.`,
    patchTruncated && "The patch was too long to read to its end.",
  ].filter(Boolean);
  const notes = [cutNote(unlisted, more?.files), cutNote(cuts.join(" "), more?.patch)];
  return html`<section id="${id}"><h2>${title}</h2>${notes}${blocks}</section>`;
}

export function fileTitle(file: FileChange, part: FilePatch | undefined, remark: string | false = false): Markup {
  const notes = [...(part?.notes ?? []), file.binary && "binary", remark].filter(Boolean).join(", ");
  const name = renamedName(file.old_path, file.path);
  return html`${badge(file.status)}${name}${notes && html`<small>${notes}</small>`}${lineTally(file)}`;
}

async function schemaSection(
  schema: ReviewedSchemaChange[],
  { id, title, index, more }: SectionHeading,
): Promise<Markup> {
  const code = createCodeRenderer(SCHEMA_LINES, more?.schema);
  const blocks: Markup[] = [];
  for (const item of schema.slice(0, MAX_SCHEMA_CHANGES)) {
    if (!code.hasRoom()) break;
    const id = index?.add({ name: item.name, change: changeWord(item), note: html`<small>${item.type}</small>` });
    const body = item.is_only_renamed ? undefined : await statement(item, code);
    blocks.push(block(schemaTitle(item), body, { open: blocks.length < OPEN_BLOCKS, id }));
  }
  const rest = schema.length - blocks.length;
  const note = cutNote(rest > 0 && `${plural(rest, "more change")} not shown.`, more?.schema);
  return html`<section id="${id}"><h2>${title}</h2>${note}${blocks}</section>`;
}

function schemaTitle(item: ReviewedSchemaChange): Markup {
  const { old_name, name, type, renamed_columns = [], lost_values = 0 } = item;
  const columns = renamed_columns.map(({ from, to }) => html`<small>column ${renamedName(from, to)}</small>`);
  const followers = followersNote(item);
  const lost = tally(["bad", lost_values, lost_values === 1 ? "value lost" : "values lost"]);
  return html`${badge(changeWord(item))}${renamedName(old_name, name)}<small>${type}</small>${columns}${followers && html`<small>${followers}</small>`}${lost}`;
}

function statement(item: SchemaChange, code: CodeRenderer): Promise<Markup> {
  const lines = schemaLines(item);
  const without = (sign: string): number => lines.filter((line) => !line.startsWith(sign)).length;
  return code.render([`@@ -1,${without("+")} +1,${without("-")} @@`, ...lines].join("\n"), "schema.sql");
}
