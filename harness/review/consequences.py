"""What `accept` will do, said before the person decides."""

from collections.abc import Iterator
from contextlib import suppress

from harness.declaration import commands
from harness.declaration.lane import Effect
from harness.errors import Refused
from harness.formats.text import one_line, some
from harness.ledger.events import Change, Note
from harness.ledger.proposals import AnyProposal
from harness.policy import permission
from harness.policy.permission import Act
from harness.review import delivery, revise
from harness.workspace import Workspace


def what_accept_does(workspace: Workspace, proposal: AnyProposal) -> list[str]:
    """Sentences for the person. It runs no program."""
    waiting = revise.waiting(proposal)
    spares = [f"It leaves {one_line(some(waiting))} to be revised, unless you pick that."] if waiting else []
    return [_here(workspace, proposal), *spares, *what_it_sends(workspace, proposal)]


def is_sure_to_be_refused(workspace: Workspace, proposal: AnyProposal) -> bool:
    """Return whether a rule forbids what an accept sends, or nothing would take it to a remote's base."""
    acts = delivery.acts_of(workspace, proposal)
    try:
        for act in acts:
            _effect(workspace, proposal, act)
    except Refused:
        return True
    is_for_a_remote = isinstance(proposal.content, Change) and proposal.content.base_is_remote
    return is_for_a_remote and not (Act.DELIVER in acts or delivery.is_pushed(workspace, proposal))


def can_be_retracted(workspace: Workspace, proposal: AnyProposal) -> bool:
    """Return whether the lane has a command to take back all that an accept sends."""
    try:
        sendings = [_effect(workspace, proposal, act) for act in delivery.acts_of(workspace, proposal)]
    except Refused:
        return True  # No rule stops a retraction.
    return all(effect.retract for effect in sendings if effect)


def _effect(workspace: Workspace, proposal: AnyProposal, act: Act) -> Effect | None:
    return permission.decide(workspace.lane(proposal.lane), act, lambda: None).effect


def _follows(workspace: Workspace, name: str, report: AnyProposal) -> bool:
    with suppress(Refused):
        lane = workspace.cleared(name).lane
        repos = [str(repo.resolve()) for repo in lane.repos] or [""]
        return lane.enabled and lane.follows == report.lane and (report.content.repo or "") in repos
    return False


def _here(workspace: Workspace, proposal: AnyProposal) -> str:
    content = proposal.content
    if isinstance(content, Note):
        return f"Accept adds this note to {workspace.memory_path(proposal.lane)}."
    if not isinstance(content, Change):
        takers = [name for name in workspace.lane_files if _follows(workspace, name, proposal)]
        return f"Accept files this {content.noun}." + (
            f" {some(takers)} will work on what you accept." if takers else ""
        )
    if content.in_folder:
        return f"Accept writes these files to {content.repo}."
    if delivery.is_pushed(workspace, proposal):
        return f"Accept pushes this to {content.base_branch}, from {content.repo}."
    if content.base_is_remote:
        return f"Accept moves no branch of yours: this is for {content.base_branch}, and on_accept must deliver it."
    return f"Accept merges this into {content.base_branch}, in {content.repo}."


def what_it_sends(workspace: Workspace, proposal: AnyProposal) -> Iterator[str]:
    for act in delivery.acts_of(workspace, proposal):
        try:
            effect = _effect(workspace, proposal, act)
        except Refused as refusal:
            yield f"Accept would send it, and is refused: {one_line(str(refusal), 400)}"
            continue
        if effect:
            what = "each item that was held back" if act is Act.RUN else "what you accept"
            if effect.command is None:
                yield "Accept submits it to the site, once, unless it has changed since the draft."
            else:
                yield f"Accept sends {what}, by running: {commands.spell(effect.command)}"
            yield f"Undo runs: {commands.spell(effect.retract)}" if effect.retract else "Undo cannot take that back."
