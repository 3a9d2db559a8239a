"""The refs of a reftable repository as plain files. Its tables also hold reflogs, which can quote credentials."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tinny.host.git_config import host_git

if TYPE_CHECKING:
    from tinny.base.cache import Watch
    from tinny.host.git import Repository


def export_refs(repository: Repository, watch: Watch) -> dict[str, str]:
    """File contents, by path in a git directory."""

    def git(*words: str, may_fail: bool = False) -> str:
        return host_git(*words, git_dir=repository.git_dir, may_fail=may_fail)

    for folder in (repository.common_dir, repository.git_dir):
        watch(f"{folder}/reftable/tables.list")
    branch = git("symbolic-ref", "-q", "HEAD", may_fail=True)
    files = {"HEAD": f"ref: {branch}" if branch else git("rev-parse", "HEAD"), "packed-refs": ""}
    packed = []
    for line in git("for-each-ref", "--format=%(objectname) %(refname) %(symref)").split("\n")[:-1]:
        name, ref, target = line.split(" ")
        if target:
            files[ref] = f"ref: {target}\n"
        else:
            packed.append(f"{name} {ref}\n")
    files["packed-refs"] = "".join(packed)
    words = ("log", "-g", "--no-show-signature", "--format=%H %gn <%ge> %ct +0000%x09%gs", "refs/stash", "--")
    previous = ""
    for line in reversed(git(*words, may_fail=True).split("\n")[:-1]):
        name = line.partition(" ")[0]
        files["logs/refs/stash"] = files.get("logs/refs/stash", "") + f"{previous or '0' * len(name)} {line}\n"
        previous = name
    return files
