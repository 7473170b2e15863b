"""The files that editors, sync tools and file servers leave among a person's own. They are told by their names."""

import re

_SYNC_CONFLICT = re.compile(
    r"""
      \.sync-conflict-                                  # Syncthing
    | \([^()/]*(conflicted\ copy|(case|sync|encoding|white\ ?space)\ conflict)  # Dropbox, Nextcloud and Obsidian
    | [(\[]conflicted(\ \d+)?[)\]] | \ \[conflict(\ \d+)?\]   # pCloud and Google Drive
    | _conflict-\d{8}-\d{6}                             # ownCloud
    | \(SFConflict\ | \(conflict\ (\#\d+_)?on[ _]\d     # Seafile and Unison
    | -\d{4}_(case)?conflict(_\d+)?(\.|$)               # Synology Drive
    | \.conflict\d+(\.|$) | \.\.path[12]$               # rclone
    """,
    re.IGNORECASE | re.VERBOSE,
)
_TEMPORARY = re.compile(
    r"""
      (^|/)(~\$|~syncthing~|\#[^/]*\#$|4913$)           # Word, Syncthing, Emacs, and the file with which Vim probes
    | (~|___jb_(tmp|old|bak)___)$
    | \.(tmp|temp)([.-]?[\da-f-]*\d[\da-f.-]*)?$
    | \.(sw[px]|bak|orig|part|partial|crdownload|crswap|!sync)$
    """,
    re.IGNORECASE | re.VERBOSE,
)
# These hold what the person has deleted.
_BIN = re.compile(
    r"(^|/)(\$RECYCLE\.BIN|[#@]recycle|#snapshot|@Recently-Snapshot|@eaDir|lost\+found|logseq/(bak|version-files))/",
    re.IGNORECASE,
)
SYNC_CONFLICT = "it is a copy that a sync conflict left."


def is_sync_conflict(path: str) -> bool:
    return bool(_SYNC_CONFLICT.search(path))


def is_litter(path: str) -> bool:
    """Return whether it is a temporary file, an editor's backup, or in a recycle bin. A folder's path ends in `/`."""
    return bool(_TEMPORARY.search(path) or _BIN.search(path))
