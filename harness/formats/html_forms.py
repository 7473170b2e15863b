"""The forms in a page's HTML, as a browser would submit them if no script ran."""

import re
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from functools import cached_property
from html.parser import HTMLParser
from math import inf
from typing import NamedTuple

from msgspec import Struct

from harness.errors import Unreadable
from harness.formats.html_text import Beside, PageText
from harness.formats.text import one_line, unix_lines

MOST_CONTROLS = 2000
MOST_FORMS = 50
_LONGEST_LABEL = 1000
_WITH_TEXT = ("label", "legend", "button", "option", "textarea")
_NOT_SHOWN = ("script", "style", "template")
_SUBMITS = ("submit", "image")
_BOXES = ("radio", "checkbox")
_MOST_IDS = 10


class Kind(StrEnum):
    TEXT = "text"
    ONE = "one of"
    ANY = "any of"
    FIXED = "fixed"
    """The page gives its value: it is hidden, read-only, or the button that is pressed."""


class Choice(NamedTuple):
    value: str
    label: str


class Control(Struct, frozen=True):
    name: str
    kind: Kind
    type: str
    """As HTML calls it, such as `email`, `hidden` or `textarea`."""
    label: str = ""
    values: Sequence[str] = ()
    """It sends these if it is left alone."""
    choices: Sequence[Choice] = ()
    is_required: bool = False
    longest: int | None = None
    least: float = -inf
    most: float = inf


class HtmlForm(Struct, frozen=True):
    """A form with one of its buttons, since each button may send another value, and to another place."""

    number: int
    """Its place in the page, from 1."""
    action: str
    """As the page spells it. If it is empty, the page's own address is meant."""
    method: str
    enctype: str
    charset: str
    button: str
    controls: Sequence[Control]


class HtmlForms(NamedTuple):
    base: str
    """Actions are relative to this address, which is itself relative to the page's."""
    forms: list[HtmlForm]


class _Element(Struct, eq=False):
    tag: str
    attributes: dict[str, str]
    around: dict[str, "_Element"]
    """The form, label, fieldset, select and option group that it is in."""
    is_disabled: bool
    words: list[str] = []
    options: list["_Element"] = []

    @property
    def type(self) -> str:
        default = {"input": "text", "button": "submit"}.get(self.tag)
        return self.get("type").lower() or default if default else self.tag

    @property
    def text(self) -> str:
        return " ".join("".join(self.words).split())

    def get(self, name: str, default: str = "") -> str:
        return self.attributes.get(name, default)

    def has(self, name: str) -> bool:
        return name in self.attributes


class _Parser(HTMLParser):
    """A control belongs to the last form that was opened, as in a browser, even if a table has cut that form short."""

    def __init__(self) -> None:
        super().__init__()
        self.base: str | None = None
        self.forms: list[_Element] = []
        self.controls: list[_Element] = []
        self.labels: dict[str, _Element] = {}
        self._text = PageText()
        self._open: dict[str, _Element] = {}
        self._fieldsets: list[_Element] = []
        self._hidden_by = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._hidden_by += tag in _NOT_SHOWN
        if "textarea" in self._open:
            self.handle_data(self.get_starttag_text() or "")
        elif not self._hidden_by and not (tag == "form" and tag in self._open):
            self._begin(tag, {name: value or "" for name, value in reversed(attrs)})

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)  # In HTML, the slash closes nothing.

    def _begin(self, tag: str, attributes: dict[str, str]) -> None:
        outer = [*self._fieldsets[-1:], *filter(None, [self._open.get("optgroup")] if tag == "option" else ())]
        is_disabled = "disabled" in attributes or any(one.is_disabled for one in outer)
        around = self._open | ({"fieldset": self._fieldsets[-1]} if self._fieldsets else {})
        element = _Element(tag, attributes, around, is_disabled)
        self._text.open(tag, element.get("id"))
        if tag == "img":
            self.handle_data(f" {element.get('alt')} ")
        if tag in ("form", "select", "optgroup", *_WITH_TEXT):
            self._open[tag] = element
        if tag in ("input", "select", "textarea", "button"):
            self.controls.append(element)
            if element.type not in ("hidden", "button", "reset", *_SUBMITS):
                self._text.add_control(element, element.type in _BOXES)
        elif tag == "option" and "select" in self._open:
            self._open["select"].options.append(element)
        elif tag == "form":
            self.forms.append(element)
        elif tag == "fieldset":
            self._fieldsets.append(element)
        elif tag == "legend" and self._fieldsets:
            self._fieldsets[-1].words = element.words
        elif tag == "label" and element.get("for"):
            self.labels.setdefault(element.get("for"), element)
        elif tag == "base" and self.base is None:
            self.base = attributes.get("href")
        if max(len(self.controls), len(self.forms)) > MOST_CONTROLS:
            raise Unreadable(f"it has more than {MOST_CONTROLS} controls.")

    def handle_endtag(self, tag: str) -> None:
        if tag in _NOT_SHOWN:
            self._hidden_by = max(self._hidden_by - 1, 0)
        elif "textarea" in self._open and tag != "textarea":
            self.handle_data(f"</{tag}>")
        elif not self._hidden_by:
            self._text.close(tag)
            if tag == "fieldset":
                del self._fieldsets[-1:]
            for ended in ("select", "optgroup", "option") if tag == "select" else (tag,):
                self._open.pop(ended, None)

    def handle_data(self, data: str) -> None:
        # A label's text does not take in that of the control inside it.
        takers = ("option",) if "select" in self._open else ("textarea",) if "textarea" in self._open else _WITH_TEXT
        for tag in takers:
            if tag in self._open and not self._hidden_by:
                self._open[tag].words.append(data)
        if not self._hidden_by and self._open.keys().isdisjoint(("select", "textarea", "button")):
            self._text.add_text(data, self._open.get("label"))

    def owner_of(self, control: _Element) -> _Element | None:
        if control.has("form"):
            return next((form for form in self.forms if form.get("id") == control.get("form")), None)
        return control.around.get("form")

    def label_of(self, control: _Element) -> str:
        """Where the page names a control in two ways, both are given: a browser may show either."""
        label, ids = self._label_element(control), control.get("aria-labelledby").split()[:_MOST_IDS]
        own = [text for text in (label.text if label else "", control.get("aria-label")) if text.strip()]
        own = own or [control.get("placeholder") or control.get("title")]
        names = (one_line(text, _LONGEST_LABEL) for text in (" ".join(map(self._text.of_element, ids)), *own))
        distinct = {name.strip(" :*").casefold(): name for name in names if name}
        return one_line(" / ".join(distinct.values()) or self._beside.get(control, Beside()).words, _LONGEST_LABEL)

    def question_of(self, box: _Element) -> str:
        legend = group.text if (group := box.around.get("fieldset")) else ""
        return one_line(legend or self._beside.get(box, Beside()).question, _LONGEST_LABEL)

    def _label_element(self, control: _Element) -> _Element | None:
        return self.labels.get(control.get("id")) or control.around.get("label")

    @cached_property
    def _beside(self) -> Mapping[object, Beside]:
        return self._text.beside(set(filter(None, map(self._label_element, self.controls))))


def read(html: str) -> HtmlForms:
    parser = _Parser()
    try:
        parser.feed(unix_lines(html))
    except (AssertionError, ValueError) as error:  # The library's way to give up on a declaration or a number.
        raise Unreadable(f"its HTML cannot be read: {one_line(str(error))}") from None
    owned: dict[_Element | None, list[_Element]] = {}
    for control in parser.controls:
        owned.setdefault(parser.owner_of(control), []).append(control)
    forms: list[HtmlForm] = []
    for number, element in enumerate(parser.forms, 1):
        for form in _ways_to_submit(parser, number, element, owned.get(element, [])):
            if len(forms) == MOST_FORMS:
                raise Unreadable(f"it has more than {MOST_FORMS} forms and buttons.")
            forms.append(form)
    return HtmlForms(parser.base or "", forms)


def _ways_to_submit(parser: _Parser, number: int, form: _Element, owned: Sequence[_Element]) -> Iterator[HtmlForm]:
    buttons = [one for one in owned if one.type in _SUBMITS]
    usable = [one for one in owned if not one.is_disabled]
    # With no button, Enter submits it. With only disabled ones, nothing does.
    for button in [one for one in buttons if not one.is_disabled] if buttons else [form]:
        action, method, enctype = (button.get(f"form{key}", form.get(key)) for key in ("action", "method", "enctype"))
        words = button.text or button.get("value") or button.get("alt") or button.get("aria-label")
        yield HtmlForm(
            number,
            action.strip(),
            method.upper() or "GET",
            enctype.lower(),
            form.get("accept-charset"),
            one_line(words),
            [control for one in usable if one is button or one not in buttons for control in _controls(parser, one)],
        )


def _controls(parser: _Parser, element: _Element) -> Iterator[Control]:
    name, its_type, label = element.get("name"), element.type, parser.label_of(element)
    is_required = element.has("required")
    if its_type == "image":
        yield from (Control(f"{name}.{axis}".lstrip("."), Kind.FIXED, its_type, values=["0"]) for axis in "xy")
    elif its_type in ("password", "file"):
        yield Control(name, Kind.TEXT, its_type, label)
    elif not name or its_type in ("button", "reset"):
        return
    elif its_type == "select":
        kind = Kind.ANY if element.has("multiple") else Kind.ONE
        options = [option for option in element.options if not option.is_disabled]
        chosen = [option for option in element.options if option.has("selected")]
        is_drop_down = _number(element.get("size"), 1) <= 1
        chosen = chosen if kind is Kind.ANY else chosen[-1:] or options[:1] * is_drop_down
        values = [_choice(option).value for option in chosen if not option.is_disabled]
        yield Control(name, kind, its_type, label, values, list(map(_choice, options)), is_required)
    elif its_type in _BOXES:
        kind, choice = Kind.ONE if its_type == "radio" else Kind.ANY, Choice(element.get("value", "on"), label)
        values = [choice.value] * element.has("checked")
        yield Control(name, kind, its_type, parser.question_of(element), values, [choice], is_required)
    else:
        kind = Kind.FIXED if its_type in ("hidden", "submit") or element.has("readonly") else Kind.TEXT
        longest = int(limit) if re.fullmatch("[0-9]{1,9}", limit := element.get("maxlength")) else None
        least, most = _number(element.get("min"), -inf), _number(element.get("max"), inf)
        yield Control(name, kind, its_type, label, [_value(element)], (), is_required, longest, least, most)


def _value(element: _Element) -> str:
    if element.type == "textarea":
        return "".join(element.words).removeprefix("\n")
    if element.type in ("hidden", "submit"):
        return element.get("value")
    line = element.get("value").replace("\n", "")
    return line.strip() if element.type in ("email", "url") else line


def _number(text: str, default: float) -> float:
    return float(text) if re.fullmatch(r"-?[0-9]{1,30}(\.[0-9]{1,30})?", text) else default


def _choice(option: _Element) -> Choice:
    return Choice(option.get("value", option.text), one_line(option.get("label") or option.text, _LONGEST_LABEL))


class _Passages(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.passages: list[str] = []
        self._tag = ""

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._tag = tag

    def handle_endtag(self, tag: str) -> None:
        self._tag = ""

    def handle_data(self, data: str) -> None:
        if self._tag not in (*_NOT_SHOWN, "option") and data.strip():
            self.passages.append(" ".join(data.split()))


def passages_of(html: str) -> list[str]:
    """Return what a page says, from each tag to the next. It must be one that `read` takes."""
    parser = _Passages()
    parser.feed(f"{html} <br>")  # The library holds back the text after the last tag.
    return parser.passages
