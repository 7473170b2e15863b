// Keys, a memory for what is ticked and typed, and plain words when the server is gone.
// Every action is a link or a form, so the page works without this file.

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const boxes = () => all("input[type=checkbox][name=only]");

// Keys. Each is an element with a data-key: that of the file in focus, or else the page's.

document.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  if (event.target.matches("textarea, input:not([type=checkbox])")) return whileTyping(event);
  if (event.ctrlKey || event.metaKey || event.altKey || one(":popover-open") && event.key === "Escape") return;
  if (event.key === "n" || event.key === "p") return moveFocus(event.key === "n" ? 1 : -1);
  const selector = `[data-key="${CSS.escape(event.key)}"]`;
  const target = one(selector, event.target.closest("[data-stop]") ?? document) ?? onlyOne(selector);
  if (!target || event.repeat) return;
  event.preventDefault();
  if (target.matches("textarea, input:not([type=checkbox])")) target.focus();
  else target.click();
});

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

// What is ticked and typed outlasts a refusal, a reload and a look at the transcript.
// Ticks are shared between tabs. What is typed may be private, and ends with its tab.

const choiceForm = () => one("footer form[data-about]");
const fields = (form) => [...form.elements].filter((field) => field.matches("textarea, input:not([type=hidden])"));
const isBox = (field) => field.type === "checkbox";
const isSpared = (box) => "spared" in box.dataset;
// A tick from before a file was sent back does not count for it afterwards.
const nameOf = (field) => (isBox(field) ? `${field.name}=${field.value}${isSpared(field) ? " spared" : ""}` : field.name);

function remember() {
  const form = choiceForm();
  if (!form) return;
  const ticks = fields(form).filter(isBox).map((box) => [nameOf(box), box.checked]);
  const texts = fields(form).filter((field) => !isBox(field)).map((field) => [nameOf(field), field.value]);
  showCount();
  localStorage.setItem(form.dataset.about, JSON.stringify(Object.fromEntries(ticks)));
  sessionStorage.setItem(form.dataset.about, JSON.stringify(Object.fromEntries(texts)));
}

function recall() {
  const form = choiceForm();
  if (!form) return;
  const saved = Object.assign({}, ...[localStorage, sessionStorage].map((it) => JSON.parse(it.getItem(form.dataset.about))));
  for (const field of fields(form)) {
    if (nameOf(field) in saved) field[isBox(field) ? "checked" : "value"] = saved[nameOf(field)];
  }
  showCount();
}

function forget(form) {
  for (const storage of [localStorage, sessionStorage]) storage.removeItem(form.dataset.about);
}

function showCount() {
  const total = boxes().length;
  if (!total) return;
  const ticked = boxes().filter((box) => box.checked).length;
  one("#ticked").textContent = `${ticked} of ${total} ticked`;
  for (const count of all("[data-count]")) count.textContent = ticked < total ? ` ${ticked}` : "";
  one("#rest")?.toggleAttribute("hidden", boxes().every((box) => box.checked || isSpared(box)));
}

function tick(button) {
  const own = button.dataset.tick === "only" && one("input", button.closest("section"));
  const isAnyUnticked = boxes().some((box) => !box.checked);
  for (const box of boxes()) box.checked = own ? box === own : isAnyUnticked;
  // To look at one file is no verdict on the others.
  if (own && one("#rest")) one("#rest input").checked = true;
  remember();
}

document.addEventListener("input", remember);

// Leaving the page. The server is asked first, since the browser's own error would not say what became of a click.

let isBusy = false;

function setBusy(value) {
  isBusy = value;
  document.body.ariaBusy = value;
}

function complain(text) {
  const alert = Object.assign(document.createElement("div"), { className: "banner bad", role: "alert", tabIndex: -1 });
  alert.textContent = text;
  for (const old of all("[role=alert], [role=status]")) old.remove();
  one("main").prepend(alert);
  alert.focus();
}

async function isServed() {
  const answer = await fetch(document.body.dataset.alive).catch(() => null);
  if (answer?.ok) return true;
  complain("The server has stopped or was restarted, and nothing was done. " +
    "Run `harness review --web`, and open the address that it prints.");
  return false;
}

async function send(form, button) {
  const address = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const body = new URLSearchParams(new FormData(form, button));
  const answer = await fetch(address, { method: "POST", body, headers: { "X-Requested-With": "review.js" } });
  if (answer.ok) {
    forget(form);
    location.assign(answer.headers.get("Location"));
    return true;
  }
  // A refusal comes as the page that is now true, with the reason on top.
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  if (!one("main", page)) throw new Error(answer.statusText);
  if (choiceForm() && !one("footer", page)) complain(one("[role=alert]", page).textContent);
  else one("main").replaceWith(one("main", page));
  start();
  remember();
  one("[role=alert]").focus();
  return false;
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  event.preventDefault();
  if (isBusy || event.submitter?.formMethod === "dialog") return;
  setBusy(true);
  try {
    if (!(await isServed())) setBusy(false);
    else if (form.method === "get") form.submit();
    else setBusy(await send(form, event.submitter));
  } catch {
    complain("The server gave no answer, so this may or may not have been done. `harness queue --all` will say.");
    setBusy(false);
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
  if (await isServed()) location.assign(target.getAttribute("href"));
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
  recall();
  for (const link of all(".later")) comingNear.observe(link.parentElement);
}

addEventListener("pageshow", (event) => {
  setBusy(false);
  if (event.persisted) recall();
});
start();
