"""One try's draft of a form. It only reads the form's page: nothing that the model types leaves."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from typing import Any

from msgspec import Struct

from harness.formats.duration import spell
from harness.formats.filled_form import FilledForm
from harness.formats.text import one_line
from harness.formats.urls import Origin
from harness.host.browser.traffic import Traffic
from harness.policy import forms
from harness.policy.forms import FormPage, Unfit

_A_CLOCKS_TICK = 1.1


class Drafting(Struct):
    form: str
    """The lane's `form`."""
    sites: Collection[Origin]
    seconds: float
    record: Callable[[str, Traffic], None]
    draft: FilledForm | None = None
    unread: str = ""
    """Why the page could not be read, at the latest visit."""
    fault: str = ""
    """Why the latest draft to fail could not be made."""

    async def read(self, url: str) -> FormPage:
        from harness.host.form_visit import FormVisit  # Imported late: it loads the HTTP client.

        visit, self.unread = FormVisit(self.sites), ""
        try:
            async with asyncio.timeout(self.seconds):
                return await visit.read(url)
        except TimeoutError:
            why = f"the page gave no answer in {spell(self.seconds)}."
        except Unfit as error:
            why = str(error)
        finally:
            self.record(url, visit.traffic)
        self.unread = f"the form at {one_line(url)} could not be read: {why}"
        raise Unfit(why)

    async def fill(
        self, page: FormPage, number: int | None, button: str | None, answers: Mapping[str, Any]
    ) -> FilledForm:
        """Draft the form, and try the draft on a second visit, as the sending will."""
        from harness.host import form_visit

        form = forms.chosen(page, number, button, answers)
        forms.fill(page, form, answers, ())  # Wrong answers need no second visit.
        form_visit.require_leave_to_post(self.sites, page.url, form.action)
        if forms.may_hold_a_clock(form):
            await asyncio.sleep(_A_CLOCKS_TICK)
        again = await self.read(page.url)
        draft = forms.fill(page, form, answers, forms.tokens(form, again))
        try:
            form = forms.form_for(draft, again)
        except Unfit as error:
            raise Unfit(f"the form differs from one visit to the next, so no draft would hold: {error}") from None
        form_visit.body_of(form, again, forms.pairs(form, draft))
        return draft
