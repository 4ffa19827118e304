// Every changed file, beside the whole diff of one of them.
import { createCodeRenderer } from "../../changes/report/code.ts";
import { cutNote, html, lineTally, type Markup } from "../../changes/report/markup.ts";
import { indexPatch } from "../../changes/report/patch.ts";
import { fileTitle } from "../../changes/report/sections.ts";
import { seeMore } from "../../changes/report/see-more.ts";
import type { FileChange } from "../../protocol/diff.ts";
import { sliceHunks } from "../hunks.ts";
import type { Params, Route } from "../routes.ts";
import { link, pageNumber, param, type Visit } from "../visit.ts";
import { current, form, lastPage, pager, searchBox } from "./parts.ts";
import { type DiffResult, diffOf, type Subject } from "./subject.ts";

const FILES_ON_A_PAGE = 200;
const LINES_ON_A_PAGE = 1000;

export async function filesTab(visit: Visit, subject: Subject): Promise<Markup> {
  const result = await diffOf(visit, subject);
  const all = result.diff.files;
  if (all.length === 0) return html`<p class="empty">No changed files.</p>`;
  const route: Route = { view: "files", id: subject.id };
  const [find, path] = [param(visit, "find"), param(visit, "path")];
  const files = all.filter((file) =>
    `${file.old_path ?? ""}\n${file.path}`.toLowerCase().includes(find?.toLowerCase() ?? ""),
  );
  const firstListed =
    (Math.min(pageNumber(visit, "list"), lastPage(files.length, FILES_ON_A_PAGE)) - 1) * FILES_ON_A_PAGE;
  const at = path === undefined ? firstListed : files.findIndex((file) => file.path === path);
  const page = Math.floor(Math.max(0, at) / FILES_ON_A_PAGE) + 1;
  const params = { ...subject.range, find };
  const items = files.slice((page - 1) * FILES_ON_A_PAGE, page * FILES_ON_A_PAGE).map((file) => {
    const key = file === files[at + 1] ? "j" : file === files[at - 1] && "k";
    return html`<a href="${link(visit, route, { ...params, path: file.path })}"${current(file === files[at])}${key && html` aria-keyshortcuts="${key}"`}>
<span class="dot ${file.status}" title="${file.status}"></span><bdi class="name">${file.path}</bdi>${lineTally(file)}</a>\n`;
  });
  const search = form(
    visit,
    route,
    subject.range,
    html`class="ui-search" role="search"`,
    searchBox("find", find, "Find a file"),
  );
  const pages = pager(visit, {
    route,
    params,
    name: "list",
    page,
    size: FILES_ON_A_PAGE,
    total: files.length,
    noun: "file",
  });
  const file = files[at];
  const missing =
    path === undefined ? html`No changed file has <b>${find}</b> in its path.` : html`<b>${path}</b> has not changed.`;
  const shown = file
    ? await fileDiff(visit, result, file, route, { ...params, path: file.path })
    : html`<p class="empty">${missing}</p>`;
  const list =
    items.length > 0 && html`<div class="ui-side ui-files" role="navigation" aria-label="Changed files">${items}</div>`;
  return html`<div class="ui-split ui-roomy"><div>${search}${pages}${list}</div><div>${shown}</div></div>`;
}

async function fileDiff(
  visit: Visit,
  { diff, patch, patch_truncated }: DiffResult,
  file: FileChange,
  route: Route,
  params: Params,
): Promise<Markup> {
  const part = indexPatch(patch)(file);
  const lines = part?.hunks ? part.hunks.split("\n") : [];
  const page = Math.min(pageNumber(visit), lastPage(lines.length, LINES_ON_A_PAGE));
  const hunks = sliceHunks(lines, (page - 1) * LINES_ON_A_PAGE, page * LINES_ON_A_PAGE);
  const whole = seeMore(diff).patch;
  const code = lines.length > 0 && (await createCodeRenderer(LINES_ON_A_PAGE, whole).render(hunks, file.path));
  const isCut = patch_truncated && (!part || patch.endsWith(`${part.hunks}\n`));
  const note = isCut
    ? cutNote("The patch was too long to read to its end.", whole)
    : cutNote(!code && "No lines to show.");
  const pages = pager(visit, {
    route,
    params,
    name: "page",
    page,
    size: LINES_ON_A_PAGE,
    total: lines.length,
    noun: "line",
  });
  return html`${pages}<div class="ui-card"><div class="bare">${fileTitle(file, part)}</div>${code}${note}</div>${pages}`;
}
