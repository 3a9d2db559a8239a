"""Call the C library where Python has no function, without the 1.5 ms that `ctypes` takes to import."""

import os

_ctypes = __import__("_ctypes")
_CONVENTION = _ctypes.FUNCFLAG_CDECL | _ctypes.FUNCFLAG_USE_ERRNO
_Function = type("_Function", (_ctypes.CFuncPtr,), {"_flags_": _CONVENTION})  # returns an int
_Long = type("_Long", (_ctypes._SimpleCData,), {"_type_": "l"})
_MFD_CLOEXEC = 1
_PIDFD_SEND_SIGNAL, _PIDFD_OPEN = 424, 434  # on every processor


def call(name: str, *arguments: int | bytes | None) -> int:
    """Raises OSError for a result of -1."""
    function = _Function(_ctypes.dlsym(_ctypes.dlopen(None), name))
    result: int = function(*(_Long(it) if isinstance(it, int) else it for it in arguments))
    if result == -1:
        raise OSError(_ctypes.get_errno(), os.strerror(_ctypes.get_errno()))
    return result


# The Pythons of conda and uv are built for old systems, and lack the functions of these names.


def memfd_create(name: str) -> int:
    return call("memfd_create", name.encode(), _MFD_CLOEXEC)


def pidfd_open(pid: int) -> int:
    return call("syscall", _PIDFD_OPEN, pid, 0)


def pidfd_send_signal(pidfd: int, number: int) -> int:
    return call("syscall", _PIDFD_SEND_SIGNAL, pidfd, number, None, 0)
