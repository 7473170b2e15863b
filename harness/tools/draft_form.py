from harness.errors import Refused
from harness.formats.text import clip
from harness.policy import forms
from harness.tools.context import PAGE_BYTES, Arguments, Denied, Shown, ToolContext, ToolError, parameters

DESCRIPTION = (
    "Fill in a web form, as a draft: nothing is sent. Call it with no fields first, to see what the form asks for. "
    "Then give fields, an object of names and values: a text, a choice, or a list of choices. "
    "Give url, form (its number) and button only if there is more than one. Each draft replaces the last."
)
PARAMETERS = parameters({}, url="string", fields="object", form="integer", button="string")


async def call(context: ToolContext, arguments: Arguments) -> Shown | str:
    drafting, answers = context.drafting, arguments.get("fields")
    assert drafting, "the launch gate demands a form"
    if answers is not None:
        drafting.draft = None  # If this one fails, the one that it was to correct must not be sent.
    url = context.address(arguments.get("url") or drafting.form.removesuffix(forms.ANY_REST)).partition("#")[0]
    if not forms.is_named(url, drafting.form):
        raise Denied(f"You may draft only the form at {drafting.form}, and not one at {url}.")
    try:
        page = await drafting.read(url)
        if answers is None:
            return Shown(clip(forms.described(page), PAGE_BYTES), url)
        drafting.draft = await drafting.fill(page, arguments.get("form"), arguments.get("button") or None, answers)
    except Refused as refusal:
        raise Denied(f"There is no draft: {refusal}.") from None
    except forms.Unfit as error:
        raise ToolError(f"There is no draft: {error}") from None
    # Not the draft itself: what a tool shows counts as evidence, and the model's own words must not.
    return "It is drafted. Unless you want to change it, reply without calling a tool."
