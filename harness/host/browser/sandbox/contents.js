// Runs in a page or a frame, so it can use nothing outside itself. Returns its text, links and controls.
module.exports = () => {
  const UNREAD = "script, style, noscript, template, select, textarea, iframe, canvas, audio, video, object, title";
  const CONTROLS = "input, select, textarea, button";
  const MENUS = ":is(nav, [role=navigation]):not(article *)";
  const [lines, links, controls] = [[], [], []];
  let [line, mark] = ["", ""];
  const flowing = (text) => (text ?? "").replace(/\s+/g, " ").trim();
  // A field's name hides the form's own property of that name.
  const own = (form, key) => Reflect.get(HTMLFormElement.prototype, key, form);
  const matches = (element, selector) => Element.prototype.matches.call(element, selector);
  const within = (element, selector) => Element.prototype.querySelectorAll.call(element, selector);

  function endLine() {
    const text = flowing(line).replace(/ \|$/, "");
    line = "";
    if (!text || text === "|") return;
    lines.push(mark + text);
    mark = "";
  }

  function childrenOf(element) {
    if (element instanceof HTMLFormElement) return own(element, "childNodes");
    const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
    return assigned.length ? assigned : (element.shadowRoot ?? element).childNodes;
  }

  function readText(node, style, inCell) {
    if (style.visibility !== "visible") return;
    const keepsLines = style.whiteSpaceCollapse !== "collapse" && !inCell;
    (keepsLines ? node.data.split("\n") : [node.data]).forEach((piece, number) => {
      if (number) endLine();
      line += piece;
    });
  }

  function read(element, inCell) {
    const style = getComputedStyle(element);
    if (matches(element, "a[href], area[href]") && /^https?:/.test(element.href)) {
      const text = flowing(element.innerText) || flowing(element.textContent) || element.ariaLabel;
      links.push({ text: text || element.title || element.querySelector("img")?.alt || "", url: element.href });
    }
    // A site's menu gives only its links, or one new entry would be a change to every page.
    const isMenu = matches(element, MENUS) && !within(element, "main, article, h1").length;
    if (isMenu || style.display === "none") {
      for (const link of within(element, "a[href]")) {
        if (/^https?:/.test(link.href)) links.push({ text: flowing(link.textContent), url: link.href });
      }
      return;
    }
    if (matches(element, CONTROLS) && !element.form) controls.push(element);
    if (matches(element, UNREAD)) return;
    // A row of plain cells is one line, so that a figure stays beside its name.
    const isCell = style.display === "table-cell" && !within(element, "table, pre, ul, ol, p ~ p").length;
    const isBlock = matches(element, "br") || !/^(inline|contents|ruby|math)/.test(style.display);
    const gap = () => (isBlock && !inCell && !isCell ? endLine() : (line += isBlock ? " " : ""));
    gap();
    const level = matches(element, "h1, h2, h3, h4, h5, h6") ? Number(element.localName[1]) : 0;
    const ownMark = inCell ? "" : level ? `${"#".repeat(level)} ` : matches(element, "li") ? "- " : "";
    mark = ownMark || mark;
    for (const child of childrenOf(element)) {
      if (child instanceof Text) readText(child, style, inCell || isCell);
      else if (child instanceof Element) read(child, inCell || isCell);
    }
    if (isCell) line += " | ";
    gap();
    if (ownMark) mark = "";
  }

  function labelOf(control) {
    const label = control.labels?.[0]?.cloneNode(true);
    label?.querySelectorAll(CONTROLS).forEach((inner) => inner.remove());
    const caption = matches(control, "button") ? control.textContent : control.placeholder;
    return flowing(control.ariaLabel || flowing(label?.textContent) || caption || control.title);
  }

  const field = (control) => ({
    name: control.name,
    type: control.type,
    label: labelOf(control),
    value: control.value,
    checked: Boolean(control.checked),
    required: Boolean(control.required),
    disabled: matches(control, ":disabled"),
    readonly: Boolean(control.readOnly),
    options: [...(control.options ?? [])].map(({ value, label, selected }) => ({ value, label, selected })),
  });

  const form = (element) => ({
    action: own(element, "action"),
    method: own(element, "method"),
    label: flowing(own(element, "ariaLabel") || own(element, "name")),
    fields: [...own(element, "elements")].filter((control) => matches(control, CONTROLS)).map(field),
  });

  if (document.documentElement) read(document.documentElement, false);
  endLine();
  return {
    url: location.href,
    title: String(document.title),
    text: lines.join("\n"),
    links,
    forms: [...document.querySelectorAll("form")].map(form),
    controls: controls.map(field),
  };
};
