"""What the tests and clippy share: how cargo is set going, and the compiler's messages."""

from contextlib import suppress

import msgspec
from msgspec import Struct

from harness.languages.rust.manifest import Read, manifest_in

NO_DOWNLOADS = {"RUSTUP_AUTO_INSTALL": "0", "CARGO_NET_OFFLINE": "true"}
"""The variables for a question that `init` asks on the host."""

# Cargo judges a build by the times of files, and a checkout's times say nothing of what the cache was built from.
# So a file is dated long ago only if it has been the same in every tree that was built here. Any other is dated now,
# and rustc's own incremental cache, which goes by content, saves what it can.
_SET_UP = r"""
cargo --version >/dev/null || exit
export CARGO_TARGET_DIR="$HARNESS_CACHE/$cache" CARGO_NET_OFFLINE=true CARGO_TERM_COLOR=never
export CARGO_PROFILE_DEV_DEBUG="${CARGO_PROFILE_DEV_DEBUG-0}"
scratch=$(mktemp -d) unchanged=$CARGO_TARGET_DIR/unchanged
in_tree() { find . -xdev -path ./.git -prune -o ! -name Cargo.lock "$@"; }
{
    in_tree -printf '%y %m %p %l\0' | LC_ALL=C sort -z | sha256sum -z
    in_tree -type f -exec sha256sum -z {} +
} | LC_ALL=C sort -z >"$scratch/files"
# After the clock has been put back, now is not late enough.
[ -f "$unchanged" ] && [ -z "$(find "$CARGO_TARGET_DIR" -newer "$scratch/files" -print -quit)" ] ||
    { rm -rf "$CARGO_TARGET_DIR" && mkdir -p "$CARGO_TARGET_DIR" && cp "$scratch/files" "$unchanged"; } || exit
LC_ALL=C comm -z -12 "$unchanged" "$scratch/files" >"$scratch/same" && cp "$scratch/same" "$unchanged" || exit
in_tree -exec touch -ch {} + 2>/dev/null
# The entry named `-` is the list of files. A build script may read that too.
if grep -zqx '.\{66\}-' "$unchanged"; then
    { cut -z -c67- "$unchanged" | grep -zvx -e -; in_tree ! -type f -print0; } |
        xargs -0 touch -ch -d 2001-01-01 2>/dev/null
fi
"""


def packages(read: Read) -> str:
    """Return shell words that choose the packages. Left to itself, cargo may take only one of a workspace's."""
    workspace = manifest_in("", read).workspace
    return "${CARGO_PACKAGES---workspace}" if workspace and workspace.default_members is None else "$CARGO_PACKAGES"


def set_up(cache: str, read: Read) -> str:
    """Return the start of a script that builds in one folder of the cache. It sets `$packages` and `$scratch`."""
    return f'cache={cache} packages="{packages(read)}"{_SET_UP}'


class Span(Struct):
    file_name: str
    line_start: int
    byte_start: int
    byte_end: int
    is_primary: bool
    suggested_replacement: str | None = None
    suggestion_applicability: str | None = None
    expansion: "Expansion | None" = None

    @property
    def as_written(self) -> "Span":
        """The call of a macro, if the span lies inside one that is not the project's."""
        is_outside = self.file_name.startswith(("/", "<"))
        return self.expansion.span.as_written if self.expansion and is_outside else self


class Expansion(Struct):
    span: Span


class Code(Struct):
    code: str


class Diagnostic(Struct):
    message: str
    level: str
    code: Code | None = None
    spans: list[Span] = []
    children: "list[Diagnostic]" = []
    rendered: str | None = None

    @property
    def place(self) -> Span | None:
        return next((span.as_written for span in self.spans if span.is_primary), None)

    @property
    def is_error(self) -> bool:
        return self.level.startswith("error")


class Built(Struct):
    kind: list[str]
    src_path: str


class CompilerMessage(Struct):
    """A line of `--message-format=json`."""

    target: Built
    message: Diagnostic


def compiler_message(line: str) -> CompilerMessage | None:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(line, type=CompilerMessage)
    return None
