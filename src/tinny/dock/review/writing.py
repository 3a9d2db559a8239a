"""`tinny.review`."""

import os
import stat
from collections.abc import Collection

from tinny.base.digest import folder_name
from tinny.base.files import write_atomic
from tinny.base.paths import is_within, state_path
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.text import printable
from tinny.dock.review.page import render
from tinny.dock.review.report import Review, gather
from tinny.host.project import real_folder


def review(
    folder: str | os.PathLike[str] = ".",
    names: Collection[str] = (),
    *,
    output: str | os.PathLike[str] | None = None,
) -> Review:
    """Write the page for all residents and drafts, or for the residents, teams and drafts in `names`."""
    folder = real_folder(os.fspath(folder))
    page = state_path("reviews", f"{folder_name(folder)}.html") if output is None else _chosen(os.fspath(output))
    found = gather(folder, [names] if isinstance(names, str) else names, page)
    for root in filter(None, {found.project, *(item.work.project for item in found.items)}):
        if is_within(page, root):
            raise _refused(page, "it is in a project, where a box could read and rewrite it")
    write_atomic(page, render(found), durable=False)
    return found


def _chosen(output: str) -> str:
    folder, name = os.path.split(os.path.abspath(output))
    page = os.path.join(os.path.realpath(folder), name)
    if not os.path.isdir(folder):
        raise _refused(page, "its folder does not exist")
    if os.path.lexists(page) and not stat.S_ISREG(os.lstat(page).st_mode):
        raise _refused(page, "that is a folder, a link or a device")
    return page


def _refused(page: str, why: str) -> Problem:
    fix = "name a file outside the project, such as ~/review.html, or leave --output out"
    return Problem("output_refused", f"cannot write the page to {printable(page)}: {why}", fix=fix, status=BAD_INPUT)
