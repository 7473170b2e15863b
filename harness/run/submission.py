"""Send a drafted form. All that can refuse comes before the ledger says `submitted`, and one request comes after."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from harness.errors import HarnessError, Unreadable
from harness.formats import filled_form
from harness.formats.duration import spell
from harness.formats.filled_form import FilledForm
from harness.formats.html_forms import HtmlForm
from harness.formats.text import one_line
from harness.host import form_visit
from harness.host.form_visit import Body, FormVisit, SiteReply
from harness.host.http import BrokenConnection, NoConnection
from harness.host.web import Barred
from harness.ledger.journal import Journal
from harness.policy import forms
from harness.policy.forms import Unfit
from harness.policy.permission import Permit
from harness.policy.states import EffectState
from harness.work import browsing

_DONE_AND_GO_ON = (302, 303)
"""Any other redirect asks for the request to be made again elsewhere."""
_LONGEST_RECEIPT = 2000


class _NotReady(HarnessError):
    """Nothing was sent."""


class Result(NamedTuple):
    state: EffectState
    reason: str
    receipt: str = ""


async def send(permit: Permit, journal: Journal, payload: bytes, submitted: Callable[[], None]) -> Result:
    """Read the form afresh, for its tokens and cookies, hold the draft to it, call `submitted`, and post it."""
    assert permit.effect and permit.effect.form
    sites, named, seconds = permit.cleared.lane.sites, permit.effect.form, permit.command_time
    try:
        draft = filled_form.read(payload)
    except Unreadable as error:
        return Result(EffectState.FAILED, f"has no draft that can be read: {error}")
    if not forms.is_named(draft.page, named):
        return Result(EffectState.FAILED, f"was drafted for {one_line(draft.page)}, and the lane names {named}")
    visit = FormVisit(sites)
    try:
        form_visit.require_leave_to_post(sites, draft.page, draft.action)
        form, body = await _ready(visit, draft, seconds)
        submitted()
        return await _post(visit, form, body, seconds)
    except (Barred, NoConnection) as error:
        return Result(EffectState.FAILED, f"is out of reach: {error}")
    except _NotReady as error:
        return Result(EffectState.FAILED, str(error))
    finally:
        browsing.record(journal, draft.page, visit.traffic)


async def _ready(visit: FormVisit, draft: FilledForm, seconds: float) -> tuple[HtmlForm, Body]:
    try:
        async with asyncio.timeout(seconds):
            page = await visit.read(draft.page)
    except TimeoutError:
        raise _NotReady(f"could not be read in {spell(seconds)}") from None
    except Unfit as error:
        raise _NotReady(f"could not be read: {error}") from None
    try:
        form = forms.form_for(draft, page)
        return form, form_visit.body_of(form, page, forms.pairs(form, draft))
    except Unfit as error:
        raise _NotReady(f"does not fit the draft: {error}") from None


async def _post(visit: FormVisit, form: HtmlForm, body: Body, seconds: float) -> Result:
    try:
        async with asyncio.timeout(seconds):
            reply = await visit.post(form.action, body)
    except TimeoutError:
        return Result(EffectState.UNKNOWN, f"was posted, and got no answer in {spell(seconds)}")
    except (BrokenConnection, Unfit) as error:
        return Result(EffectState.UNKNOWN, f"was posted, and got no whole answer: {error}")
    return _result(form, reply)


def _result(form: HtmlForm, reply: SiteReply) -> Result:
    """Only the site knows whether a request that it turns down has changed anything, so none of these has `failed`."""
    said = one_line(f"{reply.status} {f'to {reply.location}' if reply.location else reply.words}", _LONGEST_RECEIPT)
    answered = f'was posted, and the site answered "{one_line(said, 300)}"'
    if not (reply.status in _DONE_AND_GO_ON or 200 <= reply.status < 300):
        return Result(EffectState.UNKNOWN, answered, said)
    if reply.leads_back or forms.is_shown_again(form, reply.page):
        return Result(EffectState.UNKNOWN, f"{answered} with the form again, as if to turn it down", said)
    return Result(EffectState.CONFIRMED, answered, said)
