"""The one exception for what the user can fix, and the exit codes."""

GENERAL, BAD_INPUT, NOT_FOUND, UNCONFIRMED = 1, 2, 3, 4
CAPPED_STATUS = 124  # of a command that a cap ended, as timeout(1) has it


class Problem(Exception):
    """`code` is stable for programs, `fix` tells a person what to do, and `details` join the JSON envelope."""

    def __init__(self, code: str, message: str, *, fix: str, status: int = GENERAL, **details: object) -> None:
        super().__init__(message)
        self.code, self.message, self.fix, self.status, self.details = code, message, fix, status, details

    def __str__(self) -> str:
        return f"{self.message} (fix: {self.fix})"


def as_problem(error: Problem | OSError) -> Problem:
    import errno

    if isinstance(error, Problem):
        return error
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Problem("disk_full", str(error), fix="free some disk space and try again")
    return Problem("system_error", str(error), fix="check that path and try again, or run `tinny doctor`")
