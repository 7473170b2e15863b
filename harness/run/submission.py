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
from harness.host.form_visit import Body, FormVisit
from harness.host.http import BrokenConnection, NoConnection
from harness.host.web import Barred
from harness.ledger.journal import Journal
from harness.policy import forms
from harness.policy.form_answers import doubt
from harness.policy.forms import FormPage, Unfit
from harness.policy.permission import Permit
from harness.policy.states import EffectState
from harness.work import browsing

_LONGEST_RECEIPT = 2000


class _NotReady(HarnessError):
    """Nothing was sent."""


class Result(NamedTuple):
    state: EffectState
    reason: str
    receipt: str = ""


class _Ready(NamedTuple):
    page: FormPage
    form: HtmlForm
    body: Body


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
        ready = await _ready(visit, draft, seconds)
        submitted()
        return await _post(visit, draft, ready, seconds)
    except (Barred, NoConnection) as error:
        return Result(EffectState.FAILED, f"is out of reach: {error}")
    except _NotReady as error:
        return Result(EffectState.FAILED, str(error))
    finally:
        browsing.record(journal, draft.page, visit.traffic)


async def _ready(visit: FormVisit, draft: FilledForm, seconds: float) -> _Ready:
    try:
        async with asyncio.timeout(seconds):
            page = await visit.read(draft.page)
    except TimeoutError:
        raise _NotReady(f"could not be read in {spell(seconds)}") from None
    except Unfit as error:
        raise _NotReady(f"could not be read: {error}") from None
    try:
        form = forms.form_for(draft, page)
        return _Ready(page, form, form_visit.body_of(form, page, forms.pairs(form, draft)))
    except Unfit as error:
        raise _NotReady(f"does not fit the draft: {error}") from None


async def _post(visit: FormVisit, draft: FilledForm, ready: _Ready, seconds: float) -> Result:
    """Only the site knows whether a request that it turns down has changed anything, so no answer has `failed`."""
    try:
        async with asyncio.timeout(seconds):
            answer = await visit.post(ready.form.action, ready.body)
    except TimeoutError:
        return Result(EffectState.UNKNOWN, f"was posted, and got no answer in {spell(seconds)}")
    except (BrokenConnection, Unfit) as error:
        return Result(EffectState.UNKNOWN, f"was posted, and got no whole answer: {error}")
    said = one_line(answer.text, _LONGEST_RECEIPT)
    answered = f'was posted, and the site answered "{one_line(said, 300)}"'
    if not answer.is_a_success:
        return Result(EffectState.UNKNOWN, answered, said)
    if why := doubt(answer, ready.page, ready.form, (field.text for field in draft.fields.values())):
        return Result(EffectState.UNKNOWN, f"{answered}, {why}", said)
    return Result(EffectState.CONFIRMED, answered, said)
