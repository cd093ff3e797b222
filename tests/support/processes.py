"""Looks at processes that a test has started."""

from pathlib import Path


def is_running(process_id: int) -> bool:
    """A zombie holds nothing, and counts as dead."""
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def descendants(process_id: int) -> list[int]:
    """Each comes before its own children."""
    found = []
    for listing in Path(f"/proc/{process_id}/task").glob("*/children"):
        try:
            children = map(int, listing.read_text().split())
        except OSError:
            continue
        for child in children:
            found += [child, *descendants(child)]
    return found


def command_line(process_id: int) -> str:
    try:
        return Path(f"/proc/{process_id}/cmdline").read_text().replace("\0", " ")
    except OSError:
        return ""
