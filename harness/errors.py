"""Expected errors. Each message gives the place, the cause and the next step."""

from enum import StrEnum


class Outcome(StrEnum):
    """How a run ended, from best to worst."""

    NO_CHANGE = "no_change"
    PROPOSED = "proposed"
    SUCCEEDED = "succeeded"
    SKIPPED = "skipped"
    GATE_FAILED = "gate_failed"
    TIMED_OUT = "timed_out"
    FAILED = "failed"
    REFUSED = "refused"
    STOPPED = "stopped"
    INTERRUPTED = "interrupted"
    UNKNOWN = "unknown"


class Cause(StrEnum):
    """Why a run ended as it did, where something acts on that."""

    UNREACHABLE = "unreachable"
    """A model's server or an MCP server is down."""
    QUEUE_FULL = "queue_full"
    NIGHT_OVER = "night_over"


class Loss(StrEnum):
    """Why a try was lost, where that is not a gate's word."""

    FENCE = "(fence)"
    FORMAT = "(format)"
    REPLY = "(reply)"
    WINDOW = "(window)"
    UNCHANGED = "(unchanged)"
    LOOP = "(loop)"
    SERVER = "(server)"
    SITE = "(site)"
    NO_DRAFT = "(no draft)"
    GATE_TIME = "(gate time)"
    GATE_ERROR = "(gate error)"
    SCRIPT = "(script)"
    TURNS = "(turns)"
    TOKENS = "(tokens)"
    SIZE = "(size)"
    TIME = "(time)"
    NOT_LANDED = "(not landed)"


class HarnessError(Exception):
    """Shown as one message with no traceback. Inside a run, it ends the run with `outcome`."""

    outcome = Outcome.FAILED
    cause: Cause | None = None


class UsageError(HarnessError):
    """The command line names something that does not exist."""


class PartlyDone(HarnessError):
    """The step stands, but not all that follows from it. The message says both."""


class Refused(HarnessError):
    outcome = Outcome.REFUSED


class Skipped(HarnessError):
    outcome = Outcome.SKIPPED


class ServerDown(Skipped):
    cause = Cause.UNREACHABLE


class QueueFull(Skipped):
    cause = Cause.QUEUE_FULL


class OutOfBudget(HarnessError):
    """Tokens, turns or the size of a change are spent."""

    def __init__(self, message: str, loss: Loss = Loss.SIZE) -> None:
        super().__init__(message)
        self.loss = loss


class Unreadable(HarnessError):
    """A file is not in the format that it should be in."""

    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line
