"""Run one command in the box as a shell would, and report on it.

linked                                reply `no`; a link answers `yes` itself
terminal                              reply with the master side of a new terminal for the command
modes WORDS, size WINSIZE             change that terminal, at any time; see `tinny.guest.modes`
start STREAMS CWD COUNT ARG... ENV... STREAMS has a letter for each of stdin, stdout and stderr:
                                      t the terminal, n nothing, d the next attached descriptor
signal NUMBER group|process           after `start`; the replies are `stopped` and `exited STATUS`
"""

from __future__ import annotations

import os
import select

from tinny.guest.signals import signal
from tinny.guest.wire import MAX_REQUEST, Wire, close_all

NOT_EXECUTABLE, NOT_FOUND = 126, 127

# A `pkill` in the box must not cut the user off from their command.
_IGNORED = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGTTOU, signal.SIGTSTP)


def serve_session(client: Wire) -> None:
    os.setsid()
    for number in _IGNORED:
        signal.signal(number, signal.SIG_IGN)
    terminal = None
    while True:
        fields, descriptors = client.receive(MAX_REQUEST)
        if fields[0] == b"start":
            break
        if fields[0] == b"linked":
            client.send("no")
        elif terminal is None:
            terminal = _open_terminal(client)
        else:
            _adjust(terminal, *fields)
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wake)
    try:
        child = os.fork()
    except OSError as error:
        return _refuse(client, error, fields[1], descriptors, terminal)
    if child == 0:
        try:
            _become_command(fields[1:], descriptors, terminal)
        finally:
            os._exit(NOT_EXECUTABLE)
    try:
        os.setpgid(child, child)  # on both sides of the fork, so that the group exists before any signal for it
    except OSError:
        pass
    close_all(descriptors)
    _watch(client, child, woken, terminal)


def cannot_start(error: OSError) -> str:
    """What a command says in place of running, if no process could be made for it."""
    reason = "it has as many processes as it may" if isinstance(error, BlockingIOError) else error.strerror
    return f"tinny: the box cannot start a command: {reason}; end some of its processes, or stop it"


def _refuse(client: Wire, error: OSError, streams: bytes, descriptors: list[int], terminal: int | None) -> None:
    stderr = descriptors[-1] if streams.endswith(b"d") else terminal if streams.endswith(b"t") else None
    if stderr is not None:
        os.write(stderr, f"{cannot_start(error)}\n".encode())
    close_all(descriptors)
    _report_exit(client, NOT_EXECUTABLE)


def _report_exit(client: Wire, status: int) -> None:
    client.send("exited", status)
    while True:  # stay, so that the terminal is not hung up before its last output is read
        client.receive()


def _open_terminal(client: Wire) -> int:
    import fcntl
    import termios

    master, slave = os.openpty()
    fcntl.ioctl(slave, termios.TIOCSCTTY, 0)
    client.send("ok", descriptors=[master])
    os.close(master)
    return slave


def _adjust(terminal: int, verb: bytes, value: bytes) -> None:
    import fcntl
    import termios

    from tinny.guest import modes

    try:
        if verb == b"size":
            before = fcntl.ioctl(terminal, termios.TIOCGWINSZ, bytes(8))
            fcntl.ioctl(terminal, termios.TIOCSWINSZ, value)
            if before[:4] != value[:4]:
                os.killpg(os.tcgetpgrp(terminal), signal.SIGWINCH)  # gVisor sends none itself
        else:
            modes.apply(terminal, value.decode())
    except (OSError, termios.error):
        pass  # it has been hung up


def _become_command(fields: list[bytes], descriptors: list[int], terminal: int | None) -> None:
    streams, cwd, count, *rest = fields
    argv, settings = rest[: int(count)], rest[int(count) :]
    env = dict(setting.split(b"=", 1) for setting in settings)
    if b"TINNY_IMAGE" in env:
        from tinny.guest.image import over_image

        env = over_image(env)
    os.setpgid(0, 0)
    if terminal is not None:
        os.tcsetpgrp(terminal, os.getpid())
    for number, kind in enumerate(streams.decode()):
        if kind == "t" and terminal is not None:
            os.dup2(terminal, number)
        else:
            os.dup2(descriptors.pop(0) if kind == "d" else os.open(os.devnull, os.O_RDWR), number)
    for number in (*_IGNORED, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    subject = cwd
    try:
        os.chdir(cwd)
        subject = argv[0]
        _execute(argv, env)
    except OSError as error:
        missing = isinstance(error, FileNotFoundError) and subject is not cwd
        reason = "command not found in the box" if missing else str(error.strerror)
        if missing and b" " in argv[0] and not argv[1:]:
            reason += "; leave out the quotes, or put `sh -c` before them"
        os.write(2, f"tinny: {os.fsdecode(subject)!r}: {reason}\n".encode(errors="replace"))
        os._exit(NOT_FOUND if missing else NOT_EXECUTABLE)


def _execute(argv: list[bytes], env: dict[bytes, bytes]) -> None:
    """As execvp(3) does it: `os.execvpe` would not hand a script without `#!` to the shell."""
    import errno

    name = argv[0]
    paths = [name] if b"/" in name else [os.path.join(folder, name) for folder in env.get(b"PATH", b"").split(b":")]
    failure: OSError = FileNotFoundError()
    for path in paths if name else []:
        try:
            os.execve(path, argv, env)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            if error.errno == errno.ENOEXEC:
                os.execve(b"/bin/sh", [b"sh", path, *argv[1:]], env)
            failure = error
    raise failure


def _watch(client: Wire, child: int, woken: int, terminal: int | None) -> None:
    try:
        while True:
            pid, status = os.waitpid(child, os.WNOHANG | os.WUNTRACED)
            if pid and os.WIFSTOPPED(status):
                client.send("stopped")
            elif pid:
                code = os.waitstatus_to_exitcode(status)
                _report_exit(client, code if code >= 0 else 128 - code)
            elif woken in select.select([woken, client.fileno()], [], [])[0]:
                os.read(woken, 4096)
            elif (fields := client.receive()[0])[0] == b"signal":
                os.kill(-child if fields[2] == b"group" else child, int(fields[1]))
            elif terminal is not None:
                _adjust(terminal, *fields)
    except ConnectionError:
        if not pid or os.WIFSTOPPED(status):
            os.killpg(child, signal.SIGHUP)
            os.killpg(child, signal.SIGCONT)
