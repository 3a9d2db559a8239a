"""Owner-only folders, atomic writes, and reads with a size limit."""

import errno
import os
import stat

from tinny.base.problem import BAD_INPUT, Problem

MAX_CONFIG_BYTES = 1 << 20


def make_folder(path: str) -> str:
    """Create `path` and its missing parents, all owner-only."""
    try:
        os.mkdir(path, 0o700)
    except FileExistsError:
        pass
    except FileNotFoundError:
        make_folder(os.path.dirname(path))
        os.makedirs(path, 0o700, exist_ok=True)
    return path


def write_atomic(path: str, data: bytes | str, *, mode: int = 0o600, durable: bool = True) -> None:
    """Replace the file at once. `durable=False` skips the flush to disk, for what can be made again."""
    make_folder(os.path.dirname(path))
    temporary = f"{path}.{os.urandom(6).hex()}.tmp"
    descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        with open(descriptor, "wb") as file:
            file.write(data.encode(errors="surrogateescape") if isinstance(data, str) else data)
            file.flush()
            if durable:
                os.fsync(descriptor)
        os.replace(temporary, path)
    except BaseException:
        os.unlink(temporary)
        raise


def read_bytes(
    path: str, limit: int = MAX_CONFIG_BYTES, *, follow: bool = True, folder: int | None = None
) -> bytes | None:
    """The content of a regular file, or None if there is none. `follow=False` refuses a link as the last part."""
    try:
        # O_NONBLOCK: a box may have left a FIFO under this name.
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | (0 if follow else os.O_NOFOLLOW), dir_fd=folder)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        reason = "it is a link" if not follow and error.errno == errno.ELOOP else error.strerror
        raise _unreadable(path, str(reason), "make it a plain file that you can read") from None
    facts = os.fstat(descriptor)
    if not stat.S_ISREG(facts.st_mode):
        os.close(descriptor)
        raise _unreadable(path, "it is not a regular file", "replace it with a plain file")
    with open(descriptor, "rb") as file:
        if facts.st_size > limit:
            size = f"{limit >> 20} MiB" if limit >> 20 else f"{limit >> 10} KiB"
            raise _unreadable(path, f"it is larger than the limit of {size}", "make it smaller")
        return file.read(facts.st_size or limit)


def read_text(path: str, limit: int = MAX_CONFIG_BYTES, *, follow: bool = True) -> str | None:
    data = read_bytes(path, limit, follow=follow)
    return None if data is None else as_text(data, path)


def as_text(data: bytes, origin: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise _unreadable(origin, "it is not UTF-8 text", "save it as UTF-8") from None


def list_folder(path: str) -> list[str]:
    """The sorted names in a folder; none if it is missing."""
    try:
        return sorted(os.listdir(path))
    except (FileNotFoundError, NotADirectoryError):
        return []


def remove_file(path: str) -> None:
    try:
        os.unlink(path)
    except FileNotFoundError:
        pass


def remove_tree(path: str) -> None:
    """Remove a folder that a box may have filled, whatever modes it left. No link is followed."""
    import subprocess

    # Not shutil.rmtree, which a box can defeat with a read-only folder or a thousand nested ones.
    def remove() -> subprocess.CompletedProcess[str]:
        return subprocess.run(["/bin/rm", "-rf", "--", path], capture_output=True, text=True, errors="replace")

    # Modes are changed only where they are in the way: a file here may be a hard link to one of the user's.
    if (removal := remove()).returncode and os.path.isdir(path) and not os.path.islink(path):
        subprocess.run(["/bin/chmod", "-R", "--", "u+rwX", path], capture_output=True)
        removal = remove()
    if removal.returncode:
        raise Problem("remove_failed", removal.stderr.strip(), fix=f"remove {path} by hand")


def _unreadable(path: str, reason: str, fix: str) -> Problem:
    return Problem("file_unreadable", f"cannot read {path}: {reason}", fix=fix, status=BAD_INPUT)
