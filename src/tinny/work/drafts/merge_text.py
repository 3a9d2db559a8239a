"""Merge the lines of three versions of a file."""

from tinny.work.scratch_git import git_on

MAX_MERGED_BYTES = 16 << 20


def merge_text(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """None if the changes overlap, or if it is no text."""
    versions = {"ours": ours, "base": base, "theirs": theirs}
    merged = git_on(versions, "merge-file", "--stdout", "--quiet", *versions)
    return None if merged.returncode else merged.stdout
