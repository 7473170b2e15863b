"""A proposal, a run and the queue, as lines for a terminal."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import Any

from harness.cli.output import Span, coloured, render, table
from harness.formats.duration import spell
from harness.formats.text import one_line, some
from harness.ledger.asks import Ask
from harness.ledger.events import Change
from harness.ledger.proposals import AnyProposal
from harness.policy import origin
from harness.policy.differences import Comparison, Kind
from harness.policy.goals import Catch
from harness.policy.states import ProposalState
from harness.review.contents import Contents, Part, short_names
from harness.review.doubts import Passage

_MOST_DOUBTS = 10
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan", "d": "bold"}
_ENTRY_STYLES = {
    "gate-pass": "green",
    "gate-fail": "red",
    "gate-error": "red",
    "refused": "red",
    "error": "yellow",
    "call": "cyan",
}


def when(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment):%Y-%m-%d %H:%M}"


def _quoted(text: str, style: str | None = None) -> Iterator[str]:
    """Behind a bar, so that it cannot pass for the harness's own words."""
    for line in text.rstrip().replace("\r\n", "\n").split("\n") if text.strip() else ():
        yield render(("  │ ", "dim"), (line, style))


def _diff_lines(diff: str) -> Iterator[str]:
    in_header = False
    for line in diff.replace("\r\n", "\n").removesuffix("\n").split("\n") if diff else ():
        in_header = line.startswith("diff ") or (in_header and not line.startswith("@@"))
        if not (in_header and line.startswith("index ")):
            yield render((line, "bold" if in_header else _DIFF_STYLES.get(line[:1])))


def proposal_lines(proposal: AnyProposal, contents: Contents, only: ProposalState | None = None) -> Iterator[str]:
    """What it is, why to believe it, what has become of it, and then the work itself: all, or `only` some parts."""
    yield from _heading(proposal)
    for sending in contents.sendings:
        yield render((sending.text, "yellow"), " The receipt:" * bool(sending.receipt))
        yield from _quoted(sending.receipt or sending.cause)
    yield from _quoted(contents.asked)
    if proposal.content.facts:
        yield render(("What the lane found, with no model:", "bold"))
        yield from _quoted(proposal.content.facts)
    yield from _evidence(proposal)
    for overlap in contents.overlaps:
        yield render((f"! {overlap.id} {overlap.warning}", "yellow"))
    if contents.warning:
        yield render((f"! {contents.warning}", "yellow"))
    yield from fate_lines(proposal)
    if contents.supersession:
        yield render(one_line(contents.supersession, 1000))
    yield from (render(one_line(sentence, 1000)) for sentence in contents.consequences)
    if proposal.content.summary and (proposal.files or contents.is_a_form):
        yield render(("The model's own claim, which nothing has checked:", "yellow"))
        yield from _quoted(proposal.content.summary)
    yield from _revisions(proposal, contents)
    yield from _doubts(contents.doubts)
    yield ""
    if proposal.content.facts and proposal.content.model:
        yield render(("What the model made of it:", "bold"))
    yield from _quoted(contents.preface)
    for part in contents.having(only) if only else contents.parts:
        if part.catch:
            yield from _test_lines(part, part.catch)
            continue
        marks = [part.state] * (len(proposal.tally) > 1 and not only) + ["edited by you"] * part.is_edited
        if part.entry:
            marked = f"  {', '.join(marks)}".rstrip()
            yield render((f"{one_line(part.name)}  ", "cyan"), (part.entry.title, "bold"), (marked, "yellow"))
            yield from _quoted(part.output.removeprefix(part.entry.title).lstrip("\n"))
            continue
        if marks or not (proposal.files or len(contents.parts) == 1):
            yield render((one_line(part.name), "bold"), (f"  {', '.join(marks)}".rstrip(), "yellow"))
        if form := part.form:
            for heading, text in form.rows():
                yield render((one_line(heading, 1200), "cyan"))
                yield from (render(("  │ ", "dim"), line) for line in text.split("\n"))
            continue
        yield from _diff_lines(part.patch) if proposal.files else _quoted(part.output)
    yield from _diff_lines(contents.shared_file.rest if contents.shared_file else "")


def _doubts(passages: Sequence[Passage]) -> Iterator[str]:
    if passages:
        yield render(("\nRead these first. The gates read form, and not meaning.", "bold"))
    for one in passages[:_MOST_DOUBTS]:
        place = f"{one_line(one.file)}:{one.line}, {one.place}"
        yield render(("! ", "yellow"), place, (f": {'; '.join(one.signs.reasons)}", "yellow"))
        yield from _quoted(one_line(one.source, 600), "dim")
        yield from _quoted(one_line(one.output, 600))
    if len(passages) > _MOST_DOUBTS:
        yield render((f"The page and --json list {len(passages) - _MOST_DOUBTS} more.", "dim"))


def _test_lines(part: Part, catch: Catch) -> Iterator[str]:
    fault, is_recorded = catch.fault, "  its result was recorded" * catch.is_recorded
    yield render((one_line(part.name), "bold"), (is_recorded, "yellow"))
    yield from islice(_diff_lines(part.patch), 2, None)
    yield render((f"  catches this fault at {one_line(fault.path)}:{fault.line}", "dim"))
    yield from (
        render((f"  {label}  ", "dim"), text) for label, text in (("code ", fault.before), ("fault", fault.after))
    )
    yield ""


def _heading(proposal: AnyProposal) -> Iterator[str]:
    content = proposal.content
    yield render((proposal.id, "bold"), "  ", (proposal.title, "bold"))
    revision = f", revision {len(proposal.revisions)}" if len(proposal.revisions) > 1 else ""
    place = f" in {content.repo}" if content.repo else ""
    yield render(coloured(proposal.state), f" {content.noun} from {proposal.lane}{place}{revision}  {proposal.size}")
    by_model = f", by {'the fallback model ' if content.by_fallback else ''}{content.model}" if content.model else ""
    yield render((f"run {proposal.run}, {when(proposal.landed_at)}{by_model}", "dim"))
    if content.origin:
        yield render((origin.described(content.origin), "yellow" if origin.is_grant(content.origin) else "dim"))
    if isinstance(content, Change) and not content.in_folder:
        yield render((f"{content.branch} onto {content.base_branch}", "dim"))


def _evidence(proposal: AnyProposal) -> Iterator[str]:
    for goal in proposal.goals:
        yield render(("Goal: ", "bold"), one_line(goal, 300))
    if tests := proposal.fixed_tests:
        yield render(("✓ red to green: ", "green"), one_line(some(tests, 10), 1000))
    for gate, evidence in proposal.standing_passes().items():
        caveats = proposal.caveats.get(gate, ())
        mark = ("! ", "yellow") if caveats else ("✓ ", "green")
        yield render(mark, f"{gate} passed", (f"  {one_line(evidence, 1000)}".rstrip(), "dim"))
        yield from (render((f"  {one_line(caveat, 1000)}", "yellow")) for caveat in caveats)
    for gate in proposal.overruled:
        yield render(("✗ ", "red"), f"{gate} did not pass, and you overruled it")
    if proposal.comparison:
        yield from _differences(proposal.comparison)


def _differences(comparison: Comparison) -> Iterator[str]:
    yield render(("! ", "yellow") if comparison.is_surprising else "· ", str(comparison))
    for one in comparison.examples:
        yield render(f"    {one.call}", (f"  {one.remark}", "dim" if one.kind is Kind.ALIKE else "yellow"))
        yield render(("      old ", "dim"), one.old)
        yield render(("      new ", "dim"), one.new)


def fate_lines(proposal: AnyProposal) -> Iterator[str]:
    """One line for each decision."""
    groups = defaultdict(list)
    for part, fate in proposal.fates.items():
        if fate.state is not ProposalState.PENDING:
            groups[fate.state, fate.decision.reason].append(part)
    for item in proposal.content.items:
        if why := item.taken_out:
            yield render(
                coloured(why.state), f" {one_line(item.id)}", f": {one_line(why.reason, 500)}" if why.reason else ""
            )
    for (state, reason), parts in groups.items():
        names = f" {one_line(some(parts, 20), 2000)}" if len(parts) < len(proposal.fates) else ""
        if names or reason:
            yield render(coloured(state), names, f": {one_line(reason, 500)}" if reason else "")


def _revisions(proposal: AnyProposal, contents: Contents) -> Iterator[str]:
    for step in contents.steps:
        cause = "is your edit." if step.edited else "answers your note:"
        yield render((f"Revision {step.revision} {cause}", "bold"))
        yield from _quoted(step.note)
    if proposal.request:
        yield render(
            (f"Sent back, for the next run of {proposal.lane}: {one_line(some(proposal.request.notes))}", "bold")
        )
        yield from _quoted(proposal.request.note)
    elif proposal.failed_request and proposal.state is ProposalState.PENDING:
        yield render((f"! Your last note was not met: {one_line(proposal.failed_request, 1000)}", "yellow"))
    if contents.steps and (latest := contents.steps[-1]).diff:
        yield render((f"\nWhat changed since revision {latest.revision - 1}:", "bold"))
        yield from (render(("  ┆ ", "dim")) + line for line in _diff_lines(latest.diff))


def ask_lines(ask: Ask) -> Iterator[str]:
    yield render((ask.id, "bold"), f"  {ask.row.lane}", "  withdrawn" * ask.is_withdrawn)
    yield render((f"{origin.described(ask.task.origin)}, {when(ask.row.at)}", "dim"))
    yield from _quoted(ask.task.text)


def run_lines(run: dict[str, Any]) -> Iterator[str]:
    yield render((run["run"], "bold"), f"  {run['lane']}  ", coloured(run["state"]))
    facts = [
        origin.described(run["origin"]),
        run["started_at"],
        spell(run["duration_s"] or 0),
        run["model"],
        f"{run['tokens']} tokens",
    ]
    yield render((", ".join(filter(None, facts)), "dim"))
    yield from _quoted(run["reason"])
    for entry in run["transcript"]:
        yield render(
            (f"{entry['at']:7.1f}s ", "dim"), (one_line(entry["title"], 300), _ENTRY_STYLES.get(entry["kind"], "bold"))
        )
        yield from _quoted(entry["text"], "dim" if entry["kind"] == "thinking" else None)
    for event in run["events"]:
        if event["type"] == "run.secret":
            yield render(f"The secret {event['name']} was given to: {event['consumer']}")
        elif event["type"] in ("run.tool", "run.gate") and not run["transcript"]:
            yield render(f"{event.get('tool') or 'gate ' + event['gate']}: {event['status']}")
    for effect in run["effects"]:
        yield render((f"The {effect['kind']} is {effect['state']}. It was given:", "bold"))
        yield from _quoted(effect["payload"])
    if run["patch"]:
        yield render(("The change that did not land:", "bold"))
        yield from _diff_lines(run["patch"])


def queue_table(listed: Sequence[AnyProposal], sent: Mapping[str, str], indent: str = "") -> None:
    repos = short_names(one.content.repo for one in listed)

    def state(one: AnyProposal) -> list[Span]:
        share = f" {one.tally[one.state]}/{len(one.fates)}" if len(one.tally) > 1 else ""
        whereabouts = f", {sent[one.id]}" if one.id in sent else ""
        return [coloured(one.state), share, (whereabouts, "yellow"), ", sent back" if one.request else ""]

    def place(one: AnyProposal) -> str:
        repo = repos[one.content.repo] or "-"
        return f"{repo} at {one.content.base_branch}" if one.content.base_is_matched else repo

    rows = [
        (
            one.id,
            f"{one.lane} for {one.content.origin}" if origin.is_grant(one.content.origin) else one.lane,
            place(one),
            one.content.noun,
            state(one),
            when(one.landed_at),
            one.size,
            one_line(one.title, 70),
        )
        for one in listed
    ]
    table(rows, ("id", "lane", "repo", "kind", "state", "landed", "size", "title"), indent)
