// Keeps a page up to date by fetching it again every <main data-refresh> seconds while it is seen.
// Each fetch stands alone, so a restart or another server behind the same address does no harm.
import { find, findAll, stamp } from "./dom.js";
import { update } from "./morph.js";
import { localizeTimes } from "./times.js";

const TIMEOUT_MS = 20_000;

let timer;
let latest = 0;

function report(trouble) {
  const place = find("#connection");
  if (place.dataset.trouble === trouble) return;
  place.dataset.trouble = trouble;
  place.replaceChildren(...(trouble ? [stamp(trouble)] : []));
}

const isAtEnd = (pane) => pane.scrollHeight - pane.scrollTop - pane.clientHeight < 8;

function scrollToEnd(panes) {
  for (const pane of panes) pane.scrollTop = pane.scrollHeight;
}

function show(page) {
  const following = findAll("[data-follow]").filter(isAtEnd);
  localizeTimes(page);
  update(find("main"), find("main", page));
  document.title = page.title;
  scrollToEnd(following);
}

// The page, or else the id of the template that says why there is none.
async function fetchPage() {
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (new URL(response.url).pathname === "/ui/sign-in") return { trouble: "signed-out" };
    if (!response.ok) return { trouble: "unreachable" };
    const page = parse(await response.text());
    if (!find("main", page)) return { trouble: "unreachable" };
    const isSameRelease = page.body.dataset.assets === document.body.dataset.assets;
    return { page, trouble: isSameRelease ? "" : "upgraded" };
  } catch {
    return { trouble: "unreachable" };
  }
}

// The one place where a string may become HTML: it is the server's own page.
const ownPages = window.trustedTypes?.createPolicy("own-pages", { createHTML: (html) => html });
const parse = (html) =>
  new DOMParser().parseFromString(ownPages?.createHTML(html) ?? html, "text/html");

function schedule() {
  clearTimeout(timer);
  const seconds = Number(find("main").dataset.refresh);
  if (seconds > 0 && !document.hidden) timer = setTimeout(refresh, 1000 * seconds);
}

export async function refresh() {
  clearTimeout(timer);
  const turn = ++latest;
  const { page, trouble } = await fetchPage();
  if (turn !== latest) return;
  schedule();
  report(trouble);
  if (page) show(page);
}

// Shows another view of this page without loading it anew.
export function stayAt(address) {
  history.replaceState(null, "", address);
  return refresh();
}

export function keepLive() {
  localizeTimes(document);
  scrollToEnd(findAll("[data-follow]"));
  schedule();
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden && Number(find("main").dataset.refresh) > 0) refresh();
  });
}
