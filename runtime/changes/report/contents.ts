// The index of a long page. Its links lead to the inside of each block, which makes a browser open a closed one.
import { html, type IndexEntry, type Markup, type SectionIndex } from "./markup.ts";

/** A page with fewer entries needs no index. */
const INDEX_FROM_ENTRIES = 9;

type Entry = IndexEntry & { id: string };

export interface Contents {
  section(heading: { id: string; title: string }): SectionIndex;
  /** Puts the index beside `sections`, if they are long enough to need one. */
  around(sections: Markup[]): Markup;
}

export function createContents(): Contents {
  const groups: { id: string; title: string; entries: Entry[] }[] = [];
  return {
    section({ id, title }) {
      const entries: Entry[] = [];
      groups.push({ id, title, entries });
      return {
        add(entry) {
          const target = `${id}.${entries.length + 1}`;
          entries.push({ ...entry, id: target });
          return target;
        },
      };
    },
    around(sections) {
      if (groups.flatMap(({ entries }) => entries).length < INDEX_FROM_ENTRIES) return html`${sections}`;
      const lists = groups.map(
        ({ id, title, entries }) =>
          html`<a class="group" href="#${id}">${title} <small>${entries.length}</small></a><ul>${entries.map(link)}</ul>`,
      );
      return html`<div class="indexed"><aside id="index" role="navigation" aria-label="Index">${lists}</aside>
<div>${sections}<a class="to-index" href="#index">Index</a></div></div>`;
    },
  };
}

function link({ id, name, change, note }: Entry): Markup {
  return html`<li><a href="#${id}"><span class="dot ${change}" title="${change}"></span><bdi>${name}</bdi>${note}</a></li>\n`;
}
