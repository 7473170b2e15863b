"""Fill a form in, and hold a draft to the form as it is later. One function makes both, so they cannot disagree."""

import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from unicodedata import category
from urllib.parse import unquote

from harness.errors import HarnessError
from harness.formats import urls
from harness.formats.filled_form import FilledField, FilledForm
from harness.formats.html_forms import Choice, Control, HtmlForm, Kind
from harness.formats.text import did_you_mean, one_line, some, unix_lines

LONGEST = 100_000
"""Bytes in a submission. A person has to read it."""
MULTIPART = "multipart/form-data"
ANY_REST = "*"
_STEP_BACK = re.compile(r"[/\\]\.\.([/\\;]|$)")
_TOKEN = re.compile("csrf|xsrf|nonce|token", re.IGNORECASE)
_AMOUNT = re.compile(r"[^\w\s]? ?[0-9]{1,7}([.,][0-9]{1,3})* ?([^\w\s]|[A-Z]{3})?")
"""A price, a count or an id. No token or clock is so short a number."""
_SHAPES = {
    "email": (r"[^@\s,]+@[^@\s,]+(, ?[^@\s,]+@[^@\s,]+)*", "name@example.com"),
    "url": (r"[A-Za-z][A-Za-z0-9+.-]*:\S+", "https://example.com"),
    "number": (r"-?([0-9]+|[0-9]*\.[0-9]+)([eE][-+]?[0-9]+)?", "12 or 1.5"),
    "date": (r"[0-9]{4}-[0-9]{2}-[0-9]{2}", "2030-01-31"),
    "time": (r"[0-9]{2}:[0-9]{2}(:[0-9]{2})?", "14:30"),
    "datetime-local": (r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}(:[0-9]{2})?", "2030-01-31T14:30"),
}
_NEEDED_IN_TEXT = "\n\t\u200c\u200d"
_MOST_CHOICES_SHOWN = 60


class Unfit(HarnessError):
    """The form cannot be sent, or not with these values."""


class FormPage(NamedTuple):
    url: str
    encoding: str
    forms: Sequence[HtmlForm]
    """Their actions are whole addresses."""
    passages: Sequence[str] = ()
    ended_at: str = ""
    """This is where `url` has led, after any redirects."""


def is_named(url: str, named: str) -> bool:
    """Return whether a lane's `form` names this page: that very one, or any below an address that ends in `*`."""
    page, start = urls.normal(url), urls.normal(named.removesuffix(ANY_REST))
    if not (page and start) or _STEP_BACK.search(unquote(page.partition("?")[0])):
        return False
    return page.startswith(start) if named.endswith(ANY_REST) else page == start


def _fields(form: HtmlForm) -> dict[str, list[Control]]:
    fields: dict[str, list[Control]] = {}
    for control in form.controls:
        if control.kind is not Kind.FIXED:
            fields.setdefault(control.name, []).append(control)
    return fields


def _label(controls: Sequence[Control]) -> str:
    """A lone checkbox goes by its own label, which says what it means to leave it empty too."""
    first = controls[0]
    return (first.choices[0].label if first.type == "checkbox" and len(controls) == 1 else "") or first.label


def _choices(controls: Sequence[Control]) -> list[Choice]:
    return [choice for control in controls for choice in control.choices]


def obstacle(form: HtmlForm) -> str | None:
    """Return why no values would make the form fit to send, if that is so."""
    for control in form.controls:
        if control.type in ("password", "file"):
            return f"it has a {control.type} field, and the harness sends no {control.type}."
    if form.method != "POST":
        return "it is not sent by POST, so it is a search, or the work of a script."
    if form.enctype == "text/plain":
        return "it is sent as plain text, in which values cannot be told apart."
    for name, (first, *others) in _fields(form).items():
        if others and (first.type not in ("radio", "checkbox") or any(one.type != first.type for one in others)):
            return f'more than one of its fields has the name "{one_line(name, 60)}".'
    return None


def described(page: FormPage) -> str:
    """Return the page's forms, as the model is told of them."""
    lines = []
    for form in page.forms:
        heading = f"Form {form.number}" + (f', button "{form.button}"' if form.button else "")
        if why := obstacle(form):
            lines.append(f"{heading}, cannot be sent: {why}")
        else:
            lines += [f"{heading}:", *(_described(name, controls) for name, controls in _fields(form).items())]
    return "\n".join(lines) or "The page's HTML has no form."


def _described(name: str, controls: Sequence[Control]) -> str:
    first = controls[0]
    now = [value for control in controls for value in control.values if value]
    facts = [
        _label(controls),
        first.type if first.kind is Kind.TEXT else f"{first.kind} {_listed(_choices(controls))}",
        _range(first),
        "required" * any(control.is_required for control in controls),
        f"at most {first.longest} characters" * (first.longest is not None),
        f"now {one_line(', '.join(now))}" * bool(now),
    ]
    return f'  "{one_line(name)}": {"; ".join(filter(None, facts))}'


def _range(control: Control) -> str:
    ends = (("from", control.least), ("up to", control.most))
    return " ".join(f"{word} {number:.15g}" for word, number in ends if math.isfinite(number))


def _listed(choices: Sequence[Choice]) -> str:
    spelled = (f'"{one_line(value)}"' + f" ({label})" * (label not in ("", value)) for value, label in choices)
    return some(spelled, _MOST_CHOICES_SHOWN)


def chosen(page: FormPage, number: int | None, button: str | None, answers: Collection[str]) -> HtmlForm:
    """Return the only form that these answers can be for, among those with this number and button."""
    named = [
        form
        for form in page.forms
        if number in (None, form.number) and (button is None or _gist(button) == _gist(form.button))
    ]
    usable = [form for form in named if not obstacle(form)] or named[:1]
    fitting = [form for form in usable if _fields(form).keys() >= {*answers}]
    if len(candidates := fitting or usable) != 1:
        raise Unfit(
            "say which form and button you mean. Leave fields out to see them."
            if candidates
            else "the page has no such form and button."
        )
    return candidates[0]


def _gist(label: str) -> str:
    return label.strip(" :*").casefold()


def _renewable(form: HtmlForm) -> list[Control]:
    hidden = [one for one in form.controls if one.type == "hidden"]
    amounts = {one.name for one in hidden if _AMOUNT.fullmatch(one.values[0].strip())}
    return [one for one in hidden if one.name not in amounts]


def may_hold_a_clock(form: HtmlForm) -> bool:
    """Return whether two visits in one second could take a token for a fixed value."""
    return any(one.values[0] and not _TOKEN.search(one.name) for one in _renewable(form))


def tokens(form: HtmlForm, again: FormPage) -> list[str]:
    """Return the hidden fields that are good for one visit, by their names or since a second visit differs."""
    twins = [one for one in again.forms if (one.number, one.button) == (form.number, form.button)]
    second = {(one.name, *one.values) for twin in twins for one in twin.controls}
    return sorted(
        {one.name for one in _renewable(form) if _TOKEN.search(one.name) or (one.name, *one.values) not in second}
    )


def fill(page: FormPage, form: HtmlForm, answers: Mapping[str, Any], renewed: Collection[str]) -> FilledForm:
    """Return the form with these answers. A field that has none is as the page has it.

    Only its name picks a field. A label may be a guess, and the browser may have shown the model another.
    """
    if why := obstacle(form):
        raise Unfit(f"the form cannot be sent: {why}")
    fields = _fields(form)
    for key in (key for key in answers if key not in fields):
        named = (
            f'"{one_line(name, 60)}"' + f" ({one_line(_label(its), 60)})" * bool(_label(its))
            for name, its in fields.items()
        )
        advice = (
            did_you_mean(key, fields) or f" Its fields go by these names: {some(named, _MOST_CHOICES_SHOWN) or 'none'}."
        )
        raise Unfit(f'the form has no field "{one_line(key, 60)}" to fill in.{advice}')
    filled = {name: _field(one_line(name, 60), controls, answers.get(name)) for name, controls in fields.items()}
    fixed, fresh = dict[str, list[str]](), set()
    for control in (one for one in form.controls if one.kind is Kind.FIXED):
        if control.type == "hidden" and control.name in renewed:
            fresh.add(control.name)
        else:
            fixed.setdefault(control.name, []).extend(control.values)
    submission = FilledForm(page.url, form.action, form.button, filled, fixed, sorted(fresh))
    if len(submission.as_json()) > LONGEST:
        raise Unfit(f"the submission is over {LONGEST // 1000} kB.")
    return submission


def _field(name: str, controls: Sequence[Control], answer: Any) -> FilledField:
    first = controls[0]
    if first.kind is Kind.TEXT:
        return FilledField(first.label, _text(name, first, first.values[0] if answer is None else answer))
    choices = _choices(controls)
    if answer is None:
        values = [value for control in controls for value in control.values]
        values = values[-1:] if first.kind is Kind.ONE else values
    elif isinstance(answer, bool) and first.type == "checkbox" and len(choices) == 1:
        values = [choices[0].value] * answer
    else:
        values = [_choice(name, choices, one).value for one in (answer if isinstance(answer, list) else [answer])]
    labels, wanted = dict(reversed(choices)), set(values)
    values = [value for value in dict(choices) if value in wanted]
    if first.kind is Kind.ONE and len(values) > 1:
        raise Unfit(f'"{name}" takes one choice.')
    for control in (one for one in controls if one.is_required):
        if not (control.choices[0].value in values if control.type == "checkbox" else any(values)):
            raise Unfit(f'"{name}" is required.')
    value = values if first.kind is Kind.ANY else next(iter(values), None)
    return FilledField(_label(controls), value, [labels[one] for one in values])


def _choice(name: str, choices: Sequence[Choice], answer: Any) -> Choice:
    word = str(answer)
    by_label = [one for one in choices if one.label.casefold() == word.casefold()]
    by_value = [one for one in choices if one.value == word]
    if not (by_value or len(by_label) == 1):
        raise Unfit(f'"{name}" has no choice "{one_line(word, 60)}". It takes {_listed(choices)}.')
    return (by_value or by_label)[0]


def _text(name: str, control: Control, answer: Any) -> str:
    if isinstance(answer, bool) or not isinstance(answer, str | int | float):
        raise Unfit(f'"{name}" takes a text.')
    text = unix_lines(str(answer))
    if control.is_required and not text.strip():
        raise Unfit(f'"{name}" is required.')
    if len(text) > (longest := min(LONGEST, LONGEST if control.longest is None else control.longest)):
        raise Unfit(f'"{name}" takes at most {longest} characters.')
    if "\n" in text and control.type != "textarea":
        raise Unfit(f'"{name}" takes one line.')
    if unseen := [one for one in text if category(one) in ("Cc", "Cf", "Cs") and one not in _NEEDED_IN_TEXT]:
        raise Unfit(f'"{name}" holds U+{ord(unseen[0]):04X}, which a reader would not see.')
    shape, example = _SHAPES.get(control.type, ("", ""))
    if text and shape and not re.fullmatch(shape, text):
        raise Unfit(f'"{name}" takes a value such as {example}.')
    if text and control.type == "number" and not control.least <= float(text) <= control.most:
        raise Unfit(f'"{name}" takes a number {_range(control)}.')
    return text


def form_for(draft: FilledForm, page: FormPage) -> HtmlForm:
    """Return the form of this page that, with the draft's answers, gives that very draft."""
    answers, faults = {name: field.value for name, field in draft.fields.items()}, []
    for form in (one for one in page.forms if (one.action, one.button) == (draft.action, draft.button)):
        try:
            if (now := fill(page, form, answers, draft.renewed)) == draft:
                return form
            faults.append(_difference(draft, now))
        except Unfit as error:
            faults.append(str(error))
    raise Unfit(faults[0] if faults else "the page no longer has a form with that button and that address.")


def _difference(draft: FilledForm, now: FilledForm) -> str:
    before, after = dict(draft.rows()), dict(now.rows())
    for heading in (*after, *before):
        if before.get(heading) != after.get(heading):
            old, new = (f'"{one_line(rows[heading], 80)}"' if heading in rows else "absent" for rows in (before, after))
            return f"{one_line(heading, 120)} is {old} in the draft, and {new} on the page."
    return "its choices are not those of the draft."


def pairs(form: HtmlForm, draft: FilledForm) -> Iterator[tuple[str, str]]:
    """Yield the names and values to send, in the form's order. `form` is the one that `form_for` gave."""
    unsent = {
        name: [field.value] if isinstance(field.value, str) else list(field.value or ())
        for name, field in draft.fields.items()
    }
    for control in form.controls:
        if control.kind is Kind.FIXED:
            yield control.name, control.values[0]
        elif control.kind is Kind.TEXT:
            yield control.name, unsent[control.name].pop()
        for choice in control.choices:
            if choice.value in unsent[control.name]:
                unsent[control.name].remove(choice.value)
                yield control.name, choice.value
