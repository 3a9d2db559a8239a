"""Run AI coding agents in a box. `tinny.Box` is the Python API."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.api.box import Box
    from tinny.api.diff import diff
    from tinny.api.drafts import drafts, drop, land
    from tinny.api.ports import continue_login, ports, publish, withdraw
    from tinny.api.shared import delete, list_boxes, stop
    from tinny.api.shared_cleanup import cleanup
    from tinny.api.undo import checkpoints, undo
    from tinny.base.problem import Problem
    from tinny.dock.review.writing import review
    from tinny.keeper.capture import Completed
    from tinny.keeper.summary import Summary

__version__ = "0.1.0"
__all__ = [
    "Box", "Completed", "Problem", "Summary", "checkpoints", "cleanup", "continue_login", "delete", "diff", "drafts",
    "drop", "land", "list_boxes", "ports", "publish", "review", "stop", "undo", "withdraw",
]  # fmt: skip

_HOMES = {
    "Box": "tinny.api.box",
    "Completed": "tinny.keeper.capture",
    "Problem": "tinny.base.problem",
    "Summary": "tinny.keeper.summary",
    "checkpoints": "tinny.api.undo",
    "cleanup": "tinny.api.shared_cleanup",
    "continue_login": "tinny.api.ports",
    "delete": "tinny.api.shared",
    "diff": "tinny.api.diff",
    "drafts": "tinny.api.drafts",
    "drop": "tinny.api.drafts",
    "land": "tinny.api.drafts",
    "list_boxes": "tinny.api.shared",
    "ports": "tinny.api.ports",
    "publish": "tinny.api.ports",
    "review": "tinny.dock.review.writing",
    "stop": "tinny.api.shared",
    "undo": "tinny.api.undo",
    "withdraw": "tinny.api.ports",
}


def __getattr__(name: str) -> object:
    if name == "dock":
        return __import__("tinny.dock", fromlist=["__name__"])
    if name not in _HOMES:
        raise AttributeError(f"module 'tinny' has no attribute {name!r}")
    return getattr(__import__(_HOMES[name], fromlist=[name]), name)
