"""Why a reply's code cannot be put into a file."""

from enum import Enum

from harness.errors import HarnessError


class Flaw(Enum):
    """Why a reply is not worth a run of the tests, in words for the model."""

    NO_DEFINITION = "The reply holds no whole definition of what was asked for."
    NO_CHANGE = "The reply is the same code as before."
    BAD_SYNTAX = "With the reply's code in it, the file does not parse."
    BAD_CHARACTER = "The reply holds a character that the file's encoding lacks."
    AMBIGUOUS = (
        "It is not clear which code {} replaces. Write each part once, under its file's path and inside its class. "
        "Where several are alike, write them all, in their order."
    )
    BAD_DIFF = "A diff does not fit exactly one place in the code that was shown. Write the definition in full."
    SEVERAL_VERSIONS = "The reply has more than one version of {}. Write only the one that you mean."
    ELIDED = "The reply leaves out some of {}. Write all of it, with no comment in the place of code."
    LOST_DECORATOR = "The reply lacks {}. Keep every decorator and attribute."


class Unspliceable(HarnessError):
    def __init__(self, flaw: Flaw, subject: str = "") -> None:
        super().__init__(flaw.value.format(f"`{subject}`"))
        self.flaw = flaw
