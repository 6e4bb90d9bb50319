// Live updates, forms without a reload, and keys. Every page works without it.

const REFRESH_MS = 2000;
const find = (selector, within = document) => within.querySelector(selector);
const rows = () => [...document.querySelectorAll("[data-row]")];
const currentRow = () => document.activeElement.closest("[data-row]");
const focusRow = (row, options) => row && find("[data-open]", row).focus(options);

// Live updates: fetch this page again, and replace the regions that changed.

const served = new Map([...document.querySelectorAll("[data-live]")].map((region) => [region.id, region.innerHTML]));
let latest = 0;

async function refresh(afterAction = false) {
  const turn = ++latest;
  let problem = "";
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(15000) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (turn !== latest) return;
    const regions = page.querySelectorAll("[data-live]");
    if (!regions.length) problem = find("h1 + p", page)?.textContent ?? response.statusText;
    for (const region of regions) replaceRegion(region, afterAction);
  } catch {
    problem = "The console does not answer.";
  }
  find("#stale").hidden = !problem;
  find("#stale").textContent = problem && `This page is out of date. ${problem}`;
}

function replaceRegion(fresh, afterAction) {
  const region = document.getElementById(fresh.id);
  if (!region || served.get(fresh.id) === fresh.innerHTML) return;
  const beingRead = !getSelection().isCollapsed && getSelection().containsNode(region, true);
  if (!afterAction && (beingRead || region.matches(":active") || aimingAt(region))) return;
  served.set(fresh.id, fresh.innerHTML);
  const restore = rememberPlace(region, afterAction);
  region.replaceChildren(...fresh.childNodes);
  restore();
}

// A row must not move away from under a click that is about to judge it.
let pointerMoved = 0;
addEventListener("pointermove", () => (pointerMoved = Date.now()));
const aimingAt = (region) => find("td form:hover", region) && Date.now() - pointerMoved < 3000;

function rememberPlace(region, afterAction) {
  const controls = () => [...region.querySelectorAll("a, button, [tabindex]")];
  const scrollers = () => [...region.querySelectorAll(".scroll")];
  const offsets = scrollers().map((box) => [box.scrollLeft, box.scrollTop]);
  const control = controls().indexOf(document.activeElement);
  const row = currentRow();
  const position = rows().indexOf(row);
  return () => {
    scrollers().forEach((box, index) => box.scrollTo(...(offsets[index] ?? [0, 0])));
    if (control < 0) return;
    if (!row) return controls()[control]?.focus({ preventScroll: true });
    // Only the user's own action moves the cursor to another alert.
    const same = rows().find((other) => other.dataset.row === row.dataset.row);
    focusRow(same ?? (afterAction && (rows()[position] ?? rows().at(-1))), { preventScroll: !afterAction });
  };
}

let acting = false;
(async function keepFresh() {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    if (!document.hidden && !acting && find("main [data-live]")) await refresh();
  }
})();

// Forms go to the JSON API, so that a mistake keeps what was typed.

const undoable = [];
let toastTimer;

function toast(text, failed) {
  Object.assign(find("#toast"), { textContent: text, className: failed ? "failed" : "" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (find("#toast").textContent = ""), failed ? 10000 : 4000);
}

async function act(path, body, showError = (text) => toast(text, true)) {
  if (acting) return false;
  acting = true;
  latest++;
  const answer = await fetch(`/api${path}`, { method: "POST", body: new URLSearchParams(body) })
    .then((response) => response.json())
    .catch(() => ({ error: "The console does not answer." }));
  if (answer.error) showError(answer.error);
  else await refresh(true).then(() => toast(answer.message));
  acting = false;
  return !answer.error;
}

addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  const path = new URL(form.action).pathname;
  const problem = find(".problem", form);
  const showError = problem ? (text) => (problem.textContent = text) : undefined;
  const undo = path.endsWith("/mark") && [path, { mark: find("[aria-pressed=true]", form)?.className ?? "none" }];
  if (!(await act(path, new FormData(form, event.submitter), showError))) return;
  if (undo) undoable.push(undo);
  if (problem) problem.textContent = "";
  form.closest("[popover]")?.hidePopover();
  form.reset();
});

addEventListener("change", ({ target }) => target.matches("[data-filters] select") && target.form.submit());

addEventListener("click", ({ target }) => {
  const row = target.closest("[data-row]");
  if (row && !target.closest("a, .verdict") && getSelection().isCollapsed) find("[data-open]", row).click();
});

// Keys

let prefix = "";

function move(step) {
  const row = currentRow();
  focusRow(rows()[row ? rows().indexOf(row) + step : 0]);
}

function controlFor(keys) {
  const controls = [...document.querySelectorAll("[data-key]")].filter((control) => control.dataset.key === keys);
  return controls.find((control) => [null, currentRow()].includes(control.closest("[data-row]")));
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || find(":popover-open")) return;
  if (event.target.matches("input, select")) return event.key === "Escape" && (event.preventDefault(), event.target.blur());
  const keys = prefix + event.key;
  prefix = keys === "g" ? "g " : "";
  const control = controlFor(keys);
  if (keys === "j" || (keys === "ArrowDown" && currentRow())) move(1);
  else if (keys === "k" || (keys === "ArrowUp" && currentRow())) move(-1);
  else if (event.repeat) return;
  else if (keys === "u") undoable.length && !acting && act(...undoable.pop());
  else if (control?.matches("input")) control.select(), control.focus();
  else if (control) control.click();
  else if (keys === "/") location.assign("/alerts#search");
  else return;
  event.preventDefault();
});
