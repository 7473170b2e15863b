"""What a file has besides its content: its mode, owner, group and extended attributes, which include its ACL."""

import os
import stat
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from harness.policy.fence import FileChange

_ACL = b"system.posix_acl_access"
_ACLS = frozenset({_ACL, b"system.nfs4_acl"})
# The kernel ties these to the content, and drops or remakes them when it is written.
_OF_THE_CONTENT = frozenset({b"security.capability", b"security.ima", b"security.evm"})
_OWNER_ONLY = 0o600


class Metadata(Struct, frozen=True):
    mode: int
    owner: int
    group: int
    attributes: Mapping[bytes, bytes] = {}

    @property
    def is_public(self) -> bool:
        return self.mode & 0o044 == 0o044 and _ACL not in self.attributes

    def for_the_owner_alone(self) -> "Metadata":
        attributes = {name: value for name, value in self.attributes.items() if name not in _ACLS}
        return replace(self, mode=self.mode & 0o700, attributes=attributes)

    def no_more_open_than(self, other: "Metadata | None") -> "Metadata":
        """Return it with the owner, group and access of `other`, if more classes of users could read it."""
        if not other or not self.mode & ~other.mode & 0o044:
            return self
        attributes = {**self.for_the_owner_alone().attributes, **other.attributes}
        return replace(other, mode=self.mode & (other.mode | 0o700), attributes=attributes)

    def give_to(self, path: Path) -> bool:
        """Return whether the file now has all of it. Where it cannot, no one gains access."""
        _tried(os.chmod, path, _OWNER_ONLY)  # Some file systems have one mode and one owner for all their files.
        _tried(os.chown, path, -1, self.group)
        _tried(os.chown, path, self.owner, -1)
        wanted = self
        if path.stat().st_gid != self.group:
            wanted = replace(self, mode=self.mode & ~stat.S_IWGRP) if self.is_public else self.for_the_owner_alone()
        _tried(os.removexattr, path, _ACL)  # A new file takes one from its folder.
        refused = {name for name, value in wanted.attributes.items() if not _tried(os.setxattr, path, name, value)}
        _tried(os.chmod, path, wanted.for_the_owner_alone().mode if refused & _ACLS else wanted.mode)
        return of(path) == self


def _tried(call: Callable[..., object], *arguments: object) -> bool:
    with suppress(OSError):
        call(*arguments)
        return True
    return False


def of(path: Path) -> Metadata | None:
    """Return the metadata of a plain file, or None for anything else."""
    try:
        status = path.lstat()
    except OSError:
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    attributes = {}
    with suppress(OSError):
        for name in set(map(os.fsencode, os.listxattr(path))) - _OF_THE_CONTENT:
            attributes[name] = os.getxattr(path, name)
    return Metadata(stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid, attributes)


def after(file: FileChange, its: Metadata | None) -> Metadata | None:
    """Return a file's metadata after a change, which may make it executable for its readers, or no longer so."""
    if not (its and file.after) or file.old_mode == file.new_mode:
        return its
    return replace(its, mode=its.mode | (its.mode & 0o444) >> 2 if file.is_executable else its.mode & ~0o111)


def private() -> Metadata:
    return Metadata(_OWNER_ONLY, os.geteuid(), os.getegid())


def for_output(output: Path, sources: Sequence[Path]) -> Metadata | None:
    """Return what makes a new file as private as its sources, or None if any new file of ours is."""
    accesses = [_access_to(source, output) for source in sources]
    if restricted := [access for access in accesses if not access.is_public]:
        first = restricted[0]
        return first if all(other == first for other in restricted) else first.for_the_owner_alone()
    # What root writes among a person's files must be theirs.
    return next((access for access in accesses if os.geteuid() == 0 and access.owner != 0), None)


def _access_to(source: Path, output: Path) -> Metadata:
    """Return who can read a source, given the folders that guard it and will not guard the output."""
    if not (its := of(source)):
        return private()
    acls = {name: value for name, value in its.attributes.items() if name in _ACLS}
    access = replace(its, mode=its.mode & 0o066 | _OWNER_ONLY, attributes=acls)
    for folder in set(source.parents).difference(output.parents):
        status = folder.stat()
        has_acl = _tried(os.getxattr, folder, _ACL)
        if has_acl or not status.st_mode & stat.S_IXGRP:
            return access.for_the_owner_alone()
        if not status.st_mode & stat.S_IXOTH:
            if acls or status.st_gid != access.group:
                return access.for_the_owner_alone()
            access = replace(access, mode=access.mode & ~stat.S_IRWXO)
    return access


def encode(by_path: Mapping[str, Metadata]) -> bytes:
    return msgspec.msgpack.encode({os.fsencode(path): its for path, its in by_path.items()})


def read_saved(file: Path) -> dict[str, Metadata]:
    """Return what `encode` made, from a file that need not exist."""
    saved = msgspec.msgpack.decode(file.read_bytes(), type=dict[bytes, Metadata]) if file.exists() else {}
    return {os.fsdecode(path): its for path, its in saved.items()}
