"""What a box sees in place of each git directory of its project."""

from tinny.plan.spec import BoxSpec, Mount


class GitViews:
    def __init__(self, spec: BoxSpec) -> None:
        repository = spec.repository
        self.mounts: tuple[Mount, ...] = (Mount(repository.git_dir, repository.git_dir),) if repository else ()

    def seed(self) -> None:
        """Fill the views. This runs while the box boots."""

    def close(self) -> None:
        """The box has ended."""
