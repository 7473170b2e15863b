from harness.errors import Refused
from harness.formats.text import clip, one_line
from harness.policy import forms
from harness.tools.context import PAGE_BYTES, Arguments, Denied, Shown, ToolContext, ToolError, parameters
from harness.tools.drafting import Drafting

DESCRIPTION = (
    "Fill in a web form, as a draft: nothing is sent. Call it with no fields first, to see what the form asks for. "
    "Then give fields, an object of names (not labels) and values: a text, a choice, or a list of choices. "
    "Give url, form (its number) and button only if there is more than one. Each draft replaces the last."
)
PARAMETERS = parameters({}, url="string", fields="object", form="integer", button="string")


async def call(context: ToolContext, arguments: Arguments) -> Shown | str:
    drafting = context.drafting
    assert drafting, "the launch gate demands a form"
    if arguments.get("fields") is not None:
        drafting.draft = None  # If this one fails, the one that it was to correct must not be sent.
    try:
        return await _look_or_draft(context, drafting, arguments)
    except Refused as refusal:
        drafting.fault = f"{refusal}."
        raise Denied(f"There is no draft: {drafting.fault}") from None
    except forms.Unfit as error:
        drafting.fault = drafting.fault if drafting.unread else str(error)
        raise ToolError(f"There is no draft: {error}") from None
    except Denied:
        drafting.fault = drafting.fault or "the model asked for a page that it may not draft."
        raise


async def _look_or_draft(context: ToolContext, drafting: Drafting, arguments: Arguments) -> Shown | str:
    url = context.address(arguments.get("url") or drafting.form.removesuffix(forms.ANY_REST)).partition("#")[0]
    if not forms.is_named(url, drafting.form):
        raise Denied(f"You may draft only the form at {drafting.form}, and not one at {url}.")
    page = await drafting.read(url)
    if (answers := arguments.get("fields")) is None:
        if all(map(forms.obstacle, page.forms)):
            drafting.fault = one_line(forms.described(page), 400)
        return Shown(clip(forms.described(page), PAGE_BYTES), url)
    drafting.draft = await drafting.fill(page, arguments.get("form"), arguments.get("button") or None, answers)
    # Not the draft itself: what a tool shows counts as evidence, and the model's own words must not.
    return "It is drafted. Unless you want to change it, reply without calling a tool."
