"""The queue in a terminal: one proposal, one key."""

import asyncio
import re
import shutil
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import click
from msgspec.structs import replace

from harness.cli import editor
from harness.cli.common import opened
from harness.cli.output import render, say
from harness.cli.views import proposal_lines, run_lines
from harness.errors import HarnessError, UsageError
from harness.formats.text import one_line
from harness.ledger import proposals
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.states import ProposalState
from harness.review import contents, lookup
from harness.review.accept import Terms, accept
from harness.review.commit_rules import HookRefusal
from harness.review.contents import Contents
from harness.review.order import easiest_first
from harness.review.regate import GateRefusal
from harness.review.reject import reject
from harness.review.revise import awaits_the_person, send_back, waiting
from harness.review.undo import undo
from harness.workspace import Workspace

T = TypeVar("T")
Action = Callable[[Workspace, Ledger], Awaitable[T]]
_DECISIONS = {"a": "accept", "r": "reject", "v": "revise"}
_KEYS = {
    **_DECISIONS,
    "e": "edit",
    "i": "items",
    "f": "files",
    "s": "skip",
    "d": "diff",
    "t": "transcript",
    "u": "undo",
    "q": "quit",
}
_LONGEST_LINE = 2000


class _Retry(NamedTuple):
    """A way to do again what was just refused."""

    label: str
    act: Callable[[], None]


class _Shown(NamedTuple):
    proposal: AnyProposal
    contents: Contents
    waiting: int

    @property
    def names(self) -> list[str]:
        return [part.name for part in self.contents.having(ProposalState.PENDING)]

    def lines(self) -> list[str]:
        return list(proposal_lines(self.proposal, self.contents, only=ProposalState.PENDING))


def _with_ledger(step: Action[T]) -> T:
    """Run a step with the ledger open. It is not held open while a person thinks."""

    async def run() -> T:
        async with opened(reconciled=True) as (workspace, ledger):
            return await step(workspace, ledger)

    return asyncio.run(run())


class ReviewSession:
    def __init__(self, has_terminal: bool) -> None:
        self._has_terminal = has_terminal
        self._skipped: set[str] = set()
        self._sent_back: set[str] = set()
        self._current: str | None = None
        """It stays in view while some of it is pending."""
        self._decided: list[tuple[str, str | None]] = []
        """Each decision's proposal, and the mark that it left."""
        self._retries: dict[str, _Retry] = {}

    def run(self) -> None:
        while shown := _with_ledger(self._next):
            if not self._has_terminal:
                raise UsageError(
                    "review needs a terminal. Use `harness review --web`, or queue, show, accept and reject."
                )
            if not self._review(shown):
                return
        if self._skipped:
            say(f"Only what you skipped is left: {len(self._skipped)}.")
        else:
            say(f"Only what you sent back is left: {len(self._sent_back)}." if self._sent_back else "Nothing waits.")

    async def _next(self, workspace: Workspace, ledger: Ledger) -> _Shown | None:
        pending = easiest_first(proposals.pending(ledger))
        decided = {its_id for its_id, _ in self._decided}
        self._sent_back = {one.id for one in pending if one.id in decided and not awaits_the_person(one)}
        passed = self._skipped | self._sent_back
        if not (left := [one for one in pending if one.id not in passed]):
            return None
        proposal = next((one for one in left if one.id == self._current), left[0])
        self._current, self._retries = proposal.id, {}
        return _Shown(proposal, await contents.of_proposal(workspace, ledger, proposal), len(left))

    def _review(self, shown: _Shown) -> bool:
        """Show a proposal and act on the person's keys. Return False if they quit."""
        _show_the_top(shown)
        while (key := _ask({key: retry.label for key, retry in self._retries.items()} | _KEYS)) != "q":
            try:
                if self._act(key, shown):
                    return True
            except lookup.Stale as error:
                say((str(error), "red"))
                return True
            except (GateRefusal, HookRefusal) as error:
                say((error.without_advice, "red"))
            except HarnessError as error:
                say((str(error), "red"))
        return False

    def _act(self, key: str, shown: _Shown) -> bool:
        """Act on a key, and return whether there is now something else to show."""
        match key:
            case "a" | "r" | "v":
                return self._decide(key, shown, [])
            case "i":
                only = _pick(shown, "Numbers to decide; the rest stays pending")
                return bool(only) and self._decide(_ask({**_DECISIONS, "b": "back"}), shown, only)
            case "f":
                if not (only := _pick(shown, "Numbers to accept; the rest is rejected")):
                    return False
                has_a_rest = set(shown.names).difference(only, waiting(shown.proposal))
                reason = _prompt("Why the rest is rejected (Enter for no reason)") if has_a_rest else ""
                self._accept(shown, Terms(only, seen=shown.contents.mark, reason=reason or None))
            case "e":
                if not (chosen := shown.names if len(shown.names) == 1 else _pick(shown, "The number to edit")):
                    return False
                self._edit(shown, chosen[0], anyway=False)
            case _ if key in self._retries:
                self._retries[key].act()
            case "s":
                self._skipped.add(shown.proposal.id)
            case "u":
                self._undo()
            case _:
                _page(shown.lines() if key == "d" else _with_ledger(lambda _, ledger: _story(ledger, shown)))
                return False
        return True

    def _decide(self, key: str, shown: _Shown, only: Sequence[str]) -> bool:
        its_id, seen = shown.proposal.id, shown.contents.mark
        if key == "a":
            self._accept(shown, Terms(only, keep=bool(only), seen=seen))
        elif key == "r":
            reason = _prompt("Reason (Enter for none)")
            self._record(
                its_id, "rejected", lambda workspace, ledger: reject(workspace, ledger, its_id, reason, only, seen)
            )
        elif key == "v" and (note := _prompt("What should change? (Enter to go back)")):
            self._record(
                its_id, "sent back", lambda workspace, ledger: send_back(workspace, ledger, its_id, note, only, seen)
            )
        else:
            return False
        return True

    def _accept(self, shown: _Shown, terms: Terms) -> None:
        its_id = shown.proposal.id
        try:
            self._record(its_id, "accepted", lambda workspace, ledger: accept(workspace, ledger, its_id, terms))
        except GateRefusal:
            self._retries = {"o": _Retry("overrule", lambda: self._accept(shown, replace(terms, anyway=True)))}
            raise
        except HookRefusal as refusal:
            unverified = replace(terms, commit=replace(terms.commit, runs_hooks=False))
            self._retries = {"n": _Retry("no hooks", lambda: self._accept(shown, unverified))}
            if refusal.wants_a_subject:
                self._retries["m"] = _Retry("message", lambda: self._accept_with_a_subject(shown, terms))
            raise

    def _accept_with_a_subject(self, shown: _Shown, terms: Terms) -> None:
        if subject := _prompt("The commit's subject (Enter to go back)"):
            self._accept(shown, replace(terms, commit=replace(terms.commit, subject=subject)))

    def _edit(self, shown: _Shown, name: str, anyway: bool) -> None:
        def correct(workspace: Workspace, ledger: Ledger) -> Awaitable[tuple[str, str]]:
            proposal = lookup.as_seen(ledger, shown.proposal.id, shown.contents.mark)
            return editor.correct(workspace, ledger, proposal, name, anyway)

        try:
            _, said = _with_ledger(correct)
        except GateRefusal:
            self._retries = {"o": _Retry("overrule", lambda: self._edit(shown, name, anyway=True))}
            raise
        say((f"{shown.proposal.id} edited: {said}.", "green"))

    def _record(self, its_id: str, done: str, step: Action[str]) -> None:
        async def marked(workspace: Workspace, ledger: Ledger) -> str:
            say((f"{its_id} {done}: {await step(workspace, ledger)}.", "green"))
            return lookup.mark(proposals.get(ledger, its_id))

        self._decided.append((its_id, _with_ledger(marked)))

    def _undo(self) -> None:
        if not self._decided:
            raise HarnessError("Nothing has been decided here yet.")
        its_id, seen = self._decided.pop()

        async def take_back(workspace: Workspace, ledger: Ledger) -> str:
            say(f"{its_id} undone: {await undo(ledger, its_id, seen)}.")
            return lookup.mark(proposals.get(ledger, its_id))

        mark = _with_ledger(take_back)
        # The decision before it on the same proposal is now the latest, and this step did not make it stale.
        self._decided = [(one, mark if one == its_id else left) for one, left in self._decided]
        self._current = its_id
        self._skipped.discard(its_id)


def _show_the_top(shown: _Shown) -> None:
    lines, (columns, rows) = shown.lines(), shutil.get_terminal_size()
    room = max(rows - 5, 15)
    say("\n", (f"── {shown.waiting} to go ".ljust(columns, "─"), "dim"))
    for line in lines[:room]:
        click.echo(line if len(line) < _LONGEST_LINE else render(click.unstyle(line)[:_LONGEST_LINE], "…"))
    if len(lines) > room:
        say((f"… {len(lines) - room} more lines: press d to read them all.", "yellow"))


def _ask(keys: Mapping[str, str]) -> str:
    labels = [name.partition(key) for key, name in keys.items()]
    say(*(span for before, key, after in labels for span in (before, (f"[{key}]", "cyan"), f"{after}  ")))
    while (key := click.getchar().lower()) not in keys:
        pass
    return key


def _prompt(question: str) -> str:
    return str(click.prompt(question, default="", show_default=False)).strip()


def _page(lines: Iterable[str]) -> None:
    click.echo_via_pager(line + "\n" for line in lines)


async def _story(ledger: Ledger, shown: _Shown) -> Iterable[str]:
    return run_lines(contents.of_run(ledger, shown.proposal.run))


def _pick(shown: _Shown, question: str) -> list[str]:
    """Ask the person to pick among the names, with numbers and ranges as in `1 4-6`."""
    names, entries = shown.names, shown.proposal.entries
    for number, name in enumerate(names, 1):
        say((f"{number:>4} ", "cyan"), one_line(entries[name].title if name in entries else name))
    picked: list[str] = []
    for word in _prompt(f"{question} (Enter to go back)").replace(",", " ").split():
        found = re.fullmatch(r"([0-9]{1,6})(?:-([0-9]{1,6}))?", word)
        first, last = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
        if not 1 <= first <= last <= len(names):
            raise HarnessError(f"There is no number {word}.")
        picked += names[first - 1 : last]
    return picked
