// What is around every view: the head, the bar at the top, and the policy that allows exactly this
// style sheet and this script.
import changeStyles from "../changes/report/changes.css" with { type: "text" };
import { html, type Markup } from "../changes/report/markup.ts";
import pageStyles from "../changes/report/page.css" with { type: "text" };
import client from "./assets/client.js" with { type: "text" };
import frameStyles from "./assets/frame.css" with { type: "text" };
import splitStyles from "./assets/split.css" with { type: "text" };
import tablesStyles from "./assets/tables.css" with { type: "text" };
import type { Route } from "./routes.ts";

const sheets = [pageStyles, changeStyles, frameStyles, tablesStyles, splitStyles];
// A browser hashes the text after turning CRLF, which a checkout may have, into LF.
const [styles, script] = [sheets.join(""), client].map((text) => text.replaceAll("\r\n", "\n"));
const source = (text = ""): string => `'sha256-${Bun.CryptoHasher.hash("sha256", text, "base64")}'`;

export const CONTENT_POLICY = [
  "default-src 'none'",
  `style-src ${source(styles)}`,
  `script-src ${source(script)}`,
  "img-src data:",
  "connect-src 'self'",
  "form-action 'self'",
  "base-uri 'none'",
  "frame-ancestors 'none'",
].join("; ");

const LOGO = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><rect width="16" height="16" rx="4" fill="#2f6fde"/><path d="M5.5 3.5v9M5.5 10c0-3 5-1.5 5-5.5" fill="none" stroke="#fff" stroke-width="1.7" stroke-linecap="round"/></svg>`;

function titleOf(route: Route | undefined): string {
  if (!route) return "not found";
  return "id" in route ? `${route.id} · ${route.view}` : route.view;
}

export function opening(project: string, route: Route | undefined, home: string): string {
  const icon = `data:image/svg+xml,${encodeURIComponent(LOGO)}`;
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>${titleOf(route)} · ${project}</title>
<link rel="icon" href="${icon}">
${{ html: `<style>${styles}</style><script>${script}</script>` }}
</head>
<body>
<a class="ui-skip" href="#main">Skip to the content</a>
<div class="ui-bar" role="banner"><a href="${home}" aria-keyshortcuts="s"><img src="${icon}" alt=""><b>statebox</b><bdi>${project}</bdi></a>
<span id="connection" role="status"></span></div>
`.html;
}

/** The style sheet hides it once the page's content follows. */
export const WORKING = `<p class="ui-working" role="status">Comparing…</p>\n`;

export const CLOSING = `<p id="stale" role="status" hidden>The sandbox has changed since this page was made. <a href="" aria-keyshortcuts="r">Reload</a></p>
</body>
</html>
`;

export function problem(message: string, hint?: string): Markup {
  return html`<div class="empty ui-problem" role="alert"><b>${message}</b>${hint && html`<p>${hint}</p>`}</div>`;
}

export const asContent = (part: Markup): Markup => html`<main id="main">${part}</main>`;
