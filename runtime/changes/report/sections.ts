import { changesByDatabase, type Diff, type FileChange, type SchemaChange } from "../../protocol/diff.ts";
import { grouped, plural } from "../../protocol/wording.ts";
import { type CodeRenderer, createCodeRenderer } from "./code.ts";
import { badge, cutNote, html, lineTally, type Markup, type SectionHeading } from "./markup.ts";
import { type FilePatch, indexPatch } from "./patch.ts";
import { rowsSection } from "./row-tables.ts";
import { schemaLines } from "./schema-lines.ts";
import { fileLabel, sectionTitle } from "./text.ts";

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
}

export async function changeSections(sources: Sources): Promise<Markup> {
  const { diff } = sources;
  const sections = diff.files.length > 0 ? [await filesSection(sources)] : [];
  const linked = new Set<string>();
  // The links at the top of the page lead to the first section of each kind.
  const heading = (kind: "Schema" | "Rows", database: string): SectionHeading => {
    const id = linked.has(kind) ? `${kind}-${database}` : kind;
    linked.add(kind);
    return { id: id.toLowerCase(), title: sectionTitle(kind, database, diff) };
  };
  for (const { name, schema, tables } of changesByDatabase(diff)) {
    if (schema.length > 0) sections.push(await schemaSection(schema, heading("Schema", name)));
    if (tables.length > 0) sections.push(rowsSection(tables, heading("Rows", name)));
  }
  return html`${sections}`;
}

async function filesSection({ diff: { files }, patch, patchTruncated }: Sources): Promise<Markup> {
  const patchOf = indexPatch(patch);
  const code = createCodeRenderer(FILE_LINES);
  const blocks: Markup[] = [];
  let withLines = 0;
  let withoutLines = 0;
  for (const file of files.slice(0, MAX_LISTED_FILES)) {
    const part = patchOf(file);
    if (part?.hunks && withLines < MAX_FILES_WITH_LINES && code.hasRoom()) {
      const open = withLines++ < OPEN_BLOCKS && file.additions + file.deletions <= OPEN_LINES;
      blocks.push(block(fileTitle(file, part), await code.render(part.hunks, file.path), open));
      continue;
    }
    const hasLines = file.additions + file.deletions > 0;
    if (hasLines) withoutLines++;
    blocks.push(html`<div class="bare">${fileTitle(file, part, hasLines && "lines not shown")}</div>\n`);
  }
  const cuts = [
    files.length > blocks.length &&
      `Only the first ${grouped(blocks.length)} of ${plural(files.length, "file")} are listed.`,
    withoutLines > 0 && `The lines of ${plural(withoutLines, "file")} are not shown.`,
    patchTruncated && "The patch was too long to read to its end.",
  ].filter(Boolean);
  const note = cutNote(cuts.length > 0 && `${cuts.join(" ")} The artifact files.diff is the whole patch.`);
  return html`<section id="files"><h2>Files</h2>${note}${blocks}</section>`;
}

function fileTitle(file: FileChange, part: FilePatch | undefined, remark: string | false = false): Markup {
  const notes = [...(part?.notes ?? []), file.binary && "binary", remark].filter(Boolean).join(", ");
  return html`${badge(file.status)}<bdi class="name">${fileLabel(file)}</bdi>${notes && html`<small>${notes}</small>`}${lineTally(file)}`;
}

async function schemaSection(schema: SchemaChange[], heading: SectionHeading): Promise<Markup> {
  const code = createCodeRenderer(SCHEMA_LINES);
  const blocks: Markup[] = [];
  for (const item of schema.slice(0, MAX_SCHEMA_CHANGES)) {
    if (!code.hasRoom()) break;
    const title = html`${badge(item.change)}<bdi class="name">${item.name}</bdi><small>${item.type}</small>`;
    blocks.push(block(title, await statement(item, code), blocks.length < OPEN_BLOCKS));
  }
  const rest = schema.length - blocks.length;
  const note = cutNote(rest > 0 && `${plural(rest, "more change")} not shown. The artifact schema.diff has them all.`);
  return html`<section id="${heading.id}"><h2>${heading.title}</h2>${note}${blocks}</section>`;
}

function statement(item: SchemaChange, code: CodeRenderer): Promise<Markup> {
  const lines = schemaLines(item);
  const without = (sign: string): number => lines.filter((line) => !line.startsWith(sign)).length;
  return code.render([`@@ -1,${without("+")} +1,${without("-")} @@`, ...lines].join("\n"), "schema.sql");
}

function block(title: Markup, body: Markup, open: boolean): Markup {
  return html`<details${open && " open"}><summary>${title}</summary>${body}</details>\n`;
}
