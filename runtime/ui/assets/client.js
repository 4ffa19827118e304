// The pages are whole without this script. It keeps their live parts up to date, copies commands,
// and adds keys. It is served as it stands, inside each page.
const POLL_MS = 2000;
const one = (selector) => document.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

/** Each live part as the server last sent it, by id. */
const lastSent = new Map();

function replaceKeepingPlace(part, fresh) {
  const identify = (element) => element.id || element.getAttribute("href") || element.dataset.copy;
  const focused = part.contains(document.activeElement) && identify(document.activeElement);
  const ticked = all("input:checked", part).map(identify);
  const toggled = new Map(all("details[id]", part).map((details) => [details.id, details.open]));
  part.replaceChildren(...fresh.childNodes);
  for (const input of all("input[type=checkbox]", part)) input.checked = ticked.includes(identify(input));
  for (const details of all("details[id]", part)) details.open = toggled.get(details.id) ?? details.open;
  if (focused) {
    const again = all("a, input, button, summary, [tabindex]", part).find((element) => identify(element) === focused);
    again?.focus({ preventScroll: true });
  }
}

function update(page) {
  const selection = getSelection();
  for (const part of all("[data-live]")) {
    const fresh = page.getElementById(part.id);
    const isBeingRead = !selection.isCollapsed && selection.containsNode(part, true);
    if (!fresh || fresh.innerHTML === lastSent.get(part.id) || isBeingRead) continue;
    lastSent.set(part.id, fresh.innerHTML);
    replaceKeepingPlace(part, fresh);
  }
  // A diff is never replaced under its reader, who is only told that there is a newer one.
  one("#stale").hidden = page.querySelector("main").dataset.stamp === one("main").dataset.stamp;
  countChoices();
}

/** Returns what went wrong, if anything did. */
async function refresh() {
  const address = new URL(location.href);
  address.searchParams.set("live", "1");
  try {
    const response = await fetch(address);
    const text = await response.text();
    if (response.status === 403) return "Not updating: statebox ui was started again, with a new address.";
    const page = new DOMParser().parseFromString(text, "text/html");
    if (!response.ok) return `Not updating: ${page.querySelector(".ui-problem b").textContent}`;
    update(page);
  } catch {
    return "Not updating: statebox ui has stopped.";
  }
}

async function poll() {
  const started = performance.now();
  if (!document.hidden) one("#connection").textContent = (await refresh()) ?? "";
  // In a large project, polling takes at most a quarter of the time.
  setTimeout(poll, Math.max(POLL_MS, 3 * (performance.now() - started)));
}

/** A form with `data-choose="MIN MAX"` can be sent only with so many of its boxes ticked. */
function countChoices() {
  for (const form of all("form[data-choose]")) {
    const [least, most] = form.dataset.choose.split(" ").map(Number);
    const count = all("input:checked", form).length;
    form.querySelector("button[type=submit]").disabled = count < least;
    for (const box of all("input[type=checkbox]", form)) box.disabled = !box.checked && count >= most;
  }
}

document.addEventListener("DOMContentLoaded", () => {
  for (const part of all("[data-live]")) lastSent.set(part.id, part.innerHTML);
  countChoices();
  for (const item of all(".ui-side [aria-current]").reverse()) {
    const list = item.closest(".ui-side");
    list.scrollTop = item.offsetTop - list.clientHeight / 2;
  }
  if (lastSent.size > 0) setTimeout(poll, POLL_MS);
});
document.addEventListener("change", countChoices);

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  try {
    await navigator.clipboard.writeText(button.dataset.copy);
    button.textContent = "Copied";
    setTimeout(() => button.replaceChildren("Copy"), 1500);
  } catch {
    getSelection().selectAllChildren(button.previousElementSibling);
  }
});

document.addEventListener("keydown", (event) => {
  if (event.metaKey || event.ctrlKey || event.altKey || event.target.matches("input:not([type=checkbox])")) return;
  const control = all("[aria-keyshortcuts]").find((element) => element.getAttribute("aria-keyshortcuts") === event.key);
  if (!control) return;
  event.preventDefault();
  control.focus();
  if (control.href) control.click();
});
