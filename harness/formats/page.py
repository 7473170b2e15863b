"""A web page after its scripts have run, as data. The page decides every value, so none is trusted."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from harness.formats.text import one_line, some


class Link(Struct, frozen=True):
    text: str
    url: str


class Option(Struct, frozen=True):
    value: str
    label: str
    selected: bool = False


class Field(Struct, frozen=True):
    name: str
    type: str
    """As the DOM has it: text, hidden, checkbox, submit, textarea, select-one and so on."""
    label: str = ""
    value: str = ""
    checked: bool = False
    required: bool = False
    disabled: bool = False
    readonly: bool = False
    options: Sequence[Option] = ()

    def as_text(self) -> str:
        states = [state for state in ("checked", "required", "disabled", "readonly") if getattr(self, state)]
        choices = some((f'"{one_line(one.value)}" ({one_line(one.label)})' for one in self.options), 50)
        facts = [
            self.type,
            self.name and f'name "{one_line(self.name)}"',
            f'value "{one_line(self.value)}"' if self.value and self.type != "password" else "",
            *states,
            choices and f"options {choices}",
        ]
        return f"- {one_line(self.label) or '(no label)'}: {', '.join(filter(None, facts))}"


class Form(Struct, frozen=True):
    action: str
    method: str
    label: str = ""
    fields: Sequence[Field] = ()


class Cookie(Struct, frozen=True, rename="camel"):
    name: str
    value: str
    domain: str
    """It starts with a dot if the cookie is for subdomains too."""
    path: str = "/"
    secure: bool = False
    http_only: bool = False
    same_site: str = "Lax"
    expires: float = -1


class Part(Struct, frozen=True):
    """A request that a page's text can depend on: for a frame, a script, a style sheet or data."""

    method: str
    url: str
    status: int
    """It is 0 if no whole answer had come when the page was read."""

    @property
    def is_missing(self) -> bool:
        return not 0 < self.status < 400

    def __str__(self) -> str:
        answer = f"answered with status {self.status}" if self.status else "got no answer"
        return f"{one_line(self.method, 20)} {one_line(self.url, 200)} {answer}"


class Page(Struct, frozen=True):
    url: str
    """Where the browser ended up."""
    status: int
    title: str
    text: str
    links: Sequence[Link] = ()
    forms: Sequence[Form] = ()
    controls: Sequence[Field] = ()
    """Those that are in no form."""
    cookies: Sequence[Cookie] = ()
    """All that the browser held once it had read the page."""
    parts: Sequence[Part] = ()

    def as_text(self) -> str:
        """Return what a person would see of it. Links come after the text, so that a sentence can be quoted whole."""
        return "\n\n".join(filter(None, self._sections()))

    def _sections(self) -> Iterator[str]:
        yield self.title and f"Title: {one_line(self.title)}"
        yield self.text or "(The page has no text.)"
        for number, form in enumerate(self.forms, 1):
            label = f" ({one_line(form.label)})" if form.label else ""
            yield _listed(f"Form {number}{label}: {form.method.upper()} to {one_line(form.action)}", form.fields)
        if self.controls:
            yield _listed("Controls outside any form:", self.controls)
        if self.links:
            yield "\n".join(["Links:", *(f"- {one_line(link.text, 100)}: {link.url}" for link in self.links)])


def _listed(heading: str, fields: Sequence[Field]) -> str:
    return "\n".join([heading, *(field.as_text() for field in fields if field.type != "hidden")])
