// Keys, drafts, the place at which the editor opens, and plain words while the server works or is gone.
// Every action is a link or a form, so the page works without this file.

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const boxes = () => all("input[type=checkbox][name=only]");

// Keys. Each is an element with a data-key: that of the file in focus, or else the page's.

document.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  if (event.target.matches("textarea, input:not([type=checkbox])")) return whileTyping(event);
  if (event.ctrlKey || event.metaKey || event.altKey || one(":popover-open") && event.key === "Escape") return;
  if (!usesKeys()) return;
  if (event.key === "n" || event.key === "p") return moveFocus(event.key === "n" ? 1 : -1);
  const selector = `[data-key="${CSS.escape(event.key)}"]`;
  const target = one(selector, event.target.closest("[data-stop]") ?? document) ?? onlyOne(selector);
  if (!target || event.repeat || target.closest("[inert]")) return;
  event.preventDefault();
  if (target.matches("textarea, input:not([type=checkbox])")) target.focus();
  else target.click();
});

// Dictation, or a hand that trembles, must not accept anything.
const usesKeys = () => !localStorage.getItem("no keys");

function onlyOne(selector) {
  const found = all(selector);
  return found.length === 1 ? found[0] : null;
}

function whileTyping(event) {
  const field = event.target;
  if (event.key === "Escape") field.blur();
  if (event.key !== "Enter" || event.shiftKey) return;
  const button = event.ctrlKey || event.metaKey ? one("[data-save]") : one(".with-field > :focus + button");
  if (!button) return;
  event.preventDefault();
  if (!event.repeat) button.click();
}

function moveFocus(by) {
  const stops = all("[data-stop]");
  const next = stops[Math.max(stops.indexOf(document.activeElement.closest("[data-stop]")) + by, 0)];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: next.matches("section") ? "start" : "nearest" });
}

// Ticks

const isOpen = (box) => "atFirst" in box.dataset;

function showCount() {
  const total = boxes().length;
  if (!total) return;
  const ticked = boxes().filter((box) => box.checked);
  const unrevised = ticked.filter((box) => "spared" in box.dataset).length;
  one("#ticked").textContent = `${ticked.length} of ${total} ticked${unrevised ? `, ${unrevised} of them unrevised` : ""}`;
  for (const count of all("[data-count]")) count.textContent = ticked.length < total ? ` ${ticked.length}` : "";
  one("#rest")?.toggleAttribute("hidden", boxes().filter(isOpen).every((box) => box.checked));
}

function tick(button) {
  const own = button.dataset.tick === "only" && one("input", button.closest("section"));
  // What was sent back or undone is ticked only by itself.
  const open = boxes().some(isOpen) ? boxes().filter(isOpen) : boxes();
  const wanted = own ? [own] : open.some((box) => !box.checked) ? open : [];
  for (const box of boxes()) box.checked = wanted.includes(box);
  // To look at one file is no verdict on the others.
  if (own && one("#rest")) one("#rest input").checked = true;
  remember();
}

// The server keeps what is ticked and typed. The browser holds a change only until the server has it.

const draftForm = () => one("form[data-draft]");
const bodyOf = (form, button) => new URLSearchParams(new FormData(form, button));
const post = (address, body) => fetch(address, { method: "POST", body, headers: { "X-Requested-With": "review.js" } });
const unsentKey = (form) => form.dataset.draft.replace(/token=[^&]*/, "");
let saving = Promise.resolve();
let isSaveDue = false;

function remember() {
  const form = draftForm();
  showCount();
  if (!isSaveDue) saving = saving.then(() => save(form));
  isSaveDue = true;
  localStorage.setItem(unsentKey(form), bodyOf(form));
}

async function save(form, body = bodyOf(form)) {
  isSaveDue = false;
  const answer = await post(form.dataset.draft, body).catch(() => null);
  if (answer?.ok && !isSaveDue) localStorage.removeItem(unsentKey(form));
  return answer?.ok;
}

async function saveWhatWasLeft() {
  const unsent = draftForm() && localStorage.getItem(unsentKey(draftForm()));
  if (unsent && await save(draftForm(), new URLSearchParams(unsent))) location.reload();
}

document.addEventListener("input", ({ target }) => {
  if (target.id === "use-keys") localStorage.setItem("no keys", target.checked ? "" : "yes");
  else if (target.form?.dataset.draft) remember();
});

// The editor opens at the place that was being read: the row that was clicked, or else a changed one in view.

function rowInView(section) {
  const rows = all("[data-line]", section).filter((row) => {
    const { top, bottom } = row.getBoundingClientRect();
    return bottom > 0 && top < innerHeight && row.checkVisibility();
  });
  const clicked = rows.find((row) => row.contains(getSelection().anchorNode));
  const changed = rows.filter((row) => one(".new", row));
  const choices = changed.length ? changed : rows;
  const distance = (row) => Math.abs(row.getBoundingClientRect().top - innerHeight / 2);
  if (section.getBoundingClientRect().top < 0) choices.sort((row, other) => distance(row) - distance(other));
  return clicked ?? choices[0];
}

function addressOf(link) {
  const row = "edit" in link.dataset && rowInView(link.closest("section"));
  const place = row ? `&line=${row.dataset.line}&source_line=${row.dataset.sourceLine ?? ""}` : "";
  return link.getAttribute("href") + place;
}

function openAtLine(pane) {
  const linesBefore = pane.dataset.openAt - 1;
  if (linesBefore < 1) return;
  const [holder, field] = pane.matches("textarea") ? [pane, "value"] : [one("pre", pane), "textContent"];
  const whole = holder[field];
  const before = whole.split("\n", linesBefore).join("\n") + "\n";
  // Lines wrap, so the height of what comes before is measured.
  holder[field] = before;
  pane.scrollTop = pane.scrollHeight;
  const hiddenAbove = pane.scrollTop;
  holder[field] = whole;
  pane.setSelectionRange?.(before.length, before.length);
  pane.scrollTop = hiddenAbove && hiddenAbove + pane.clientHeight / 2;
}

// Leaving the page. The server is asked first, since the browser's own error would not say what became of a click.

const SLOW_AFTER_MS = 500;
let isBusy = false;
let slowness;

// While an action is under way, the page stays as it was at the click.
function setBusy(value, button) {
  isBusy = one("main").inert = value;
  document.body.ariaBusy = value;
  clearTimeout(slowness);
  one("#working").textContent = "";
  if (!value || !button?.dataset.working) return;
  const cause = "isGated" in button.dataset ? "If the result is new, the gates judge it first. That can take minutes. " : "";
  const words = `${button.dataset.working}… ${cause}It goes on if you leave this page.`;
  slowness = setTimeout(() => { one("#working").textContent = words; }, SLOW_AFTER_MS);
}

function complain(text) {
  const alert = Object.assign(document.createElement("div"), { className: "banner bad", role: "alert", tabIndex: -1 });
  alert.textContent = text;
  for (const old of all("[role=alert], [role=status]")) old.remove();
  setBusy(false);
  one("main").prepend(alert);
  alert.focus();
}

async function isServed() {
  await saving;
  const answer = await fetch(document.body.dataset.alive).catch(() => null);
  if (answer?.ok) return true;
  complain("The server has stopped or was restarted, and nothing was done. " +
    `Run \`harness review --web --port ${location.port}\`, and open the address that it prints. Your ticks and words are kept.`);
  return false;
}

async function send(address, body) {
  const answer = await post(address, body);
  if (draftForm()) localStorage.removeItem(unsentKey(draftForm()));
  if (answer.ok) return location.assign(answer.headers.get("Location"));
  // A refusal comes as the page that is now true, with the reason on top.
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  if (!one("main", page)) throw new Error(answer.statusText);
  // Until it hears this, the server takes it that the page was left, and puts the refusal on the next one.
  const shown = one("[data-shown]", page)?.dataset.shown;
  if (shown) await post(shown).catch(() => null);
  for (const tag of ["title", "nav", "main"]) one(tag).replaceWith(one(tag, page));
  history.replaceState(null, "", answer.headers.get("Content-Location") ?? location.href);
  setBusy(false);
  start();
  one("[role=alert]").focus();
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter: button } = event;
  event.preventDefault();
  if (isBusy || button?.formMethod === "dialog") return;
  const address = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const body = bodyOf(form, button);
  setBusy(true, button);
  try {
    if (await isServed()) await (form.method === "get" ? form.submit() : send(address, body));
  } catch {
    complain("The server gave no answer, so this may or may not have been done. `harness queue --all` will say.");
  }
});

document.addEventListener("click", async (event) => {
  const target = event.target.closest("a, button");
  if (!target) return;
  if (target.dataset.tick) return tick(target);
  // The second click of a double click may come down on the next proposal's button.
  if (event.detail > 1 && target.matches("button")) return event.preventDefault();
  if (!target.matches("a[href^='/']") || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const address = addressOf(target);
  if (await isServed()) location.assign(address);
});

// The files that a long page had no room for are fetched as they come near.

const comingNear = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    comingNear.unobserve(target);
    fill(one(".later", target)).catch(() => {}); // The link stays, and says why when it is followed.
  }
}, { rootMargin: "600px" });

async function fill(link) {
  const page = new DOMParser().parseFromString(await (await fetch(link.href)).text(), "text/html");
  link.replaceWith(one(".body", page) ?? link);
}

function start() {
  showCount();
  all("[data-open-at]").forEach(openAtLine);
  for (const link of all(".later")) comingNear.observe(link.parentElement);
}

// A page that the browser has kept for its Back button may no longer be true.
addEventListener("pageshow", (event) => event.persisted && location.reload());
one("#use-keys").checked = usesKeys();
start();
saveWhatWasLeft();
