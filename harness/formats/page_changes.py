"""What changed between two texts of a page, in a form that a weak model does not misread."""

_CONTEXT = 1
_LABELS = {"-": "REMOVED: ", "+": "ADDED: ", " ": "unchanged: "}


def described(whole_diff: str) -> str:
    """Return each change with the lines around it and its heading, given a diff whose one hunk holds every line."""
    rows = [row for row in whole_diff.partition("\n@@")[2].split("\n")[1:] if row[:1] in _LABELS]
    changed = (at for at, row in enumerate(rows) if row[0] != " ")
    wanted = {near for at in changed for near in range(at - _CONTEXT, at + _CONTEXT + 1)}
    lines, heading = [], ""
    for at, row in enumerate(rows):
        is_heading = row[0] != "-" and row[1:].startswith("#") and row[1:].lstrip("#").startswith(" ")
        if at in wanted:
            if at == 0 or at - 1 not in wanted:
                lines += ["", f"Under the heading: {heading}"] if heading and not is_heading else [""]
            lines.append(_LABELS[row[0]] + row[1:])
        if is_heading:
            heading = row[1:].lstrip("# ")
    return "\n".join(lines).strip()
