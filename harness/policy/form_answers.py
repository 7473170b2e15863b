"""Whether a site has clearly taken a form. Each rule here can only cast doubt."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from urllib.parse import unquote_plus

from harness.formats.html_forms import HtmlForm
from harness.formats.text import one_line
from harness.policy.forms import FormPage

_DONE_AND_GO_ON = (302, 303)
"""Any other redirect asks for the request to be made again elsewhere."""
_TROUBLE = re.compile(
    r"(?<![a-z])(err|errors?|fail(ed|ure)?|invalid|denied|rejected|expired|captcha|spam|sorry|unable|unfortunately"
    r"|try again|went wrong|too (fast|quick(ly)?|many)|(is|are) required|(could|can) ?not|(could|can)n?['’]t"
    r'|not (been )?(saved|sent|submitted|accepted|valid)|(success|ok)"? ?[:=] ?(false|0))(?![a-z])',
    re.IGNORECASE,
)
_LOGIN = re.compile("(log|sign)[-_]?[io]n(?![a-z])", re.IGNORECASE)


class SiteAnswer(NamedTuple):
    status: int
    location: str
    """It is set for a redirect, and is as the site spelled it."""
    page: FormPage
    """For a redirect, it has only the whole address that it leads to."""

    @property
    def text(self) -> str:
        return f"{self.status} {f'to {self.location}' if self.location else ' '.join(self.page.passages)}"

    @property
    def is_a_success(self) -> bool:
        """Return whether its status alone says so."""
        return self.status in _DONE_AND_GO_ON if self.location else 200 <= self.status < 300


def doubt(answer: SiteAnswer, page: FormPage, form: HtmlForm, typed: Iterable[str]) -> str | None:
    """Return what makes an answer look like a refusal. `form` was sent from `page`, with the `typed` values."""
    if answer.location:
        if _place(answer.page.url) in map(_place, (page.url, page.ended_at, form.action)):
            return "which leads back to the form"
        target = "/".join(answer.page.url.split("/")[3:])
        found = _TROUBLE.search(unquote_plus(target)) or _LOGIN.search(target)
        return found and f'which has "{found[0]}" in it'
    # Only what the form's page had beside it, such as a newsletter's box, is no call for more.
    bystanders = {_names(one) for one in page.forms if one.number != form.number} - {_names(form)}
    if any(one.method == "POST" and _names(one) not in bystanders for one in answer.page.forms):
        return "with a form to send, as if it wanted more"
    found = _trouble_in(answer.page.passages, {*page.passages, *(" ".join(text.split()) for text in typed)})
    return found and f'which says "{one_line(found[0])}"'


def _place(url: str) -> str:
    return re.split("[?#;]", url)[0].partition("://")[2].rstrip("/")


def _names(form: HtmlForm) -> frozenset[str]:
    return frozenset(control.name for control in form.controls if control.type not in ("submit", "image"))


def _trouble_in(passages: Sequence[str], known: set[str]) -> re.Match[str] | None:
    return next(filter(None, (_TROUBLE.search(passage) for passage in passages if passage not in known)), None)
