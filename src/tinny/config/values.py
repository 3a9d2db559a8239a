"""Read the value of each box option, whether it came from the command line, `tinny.Box` or the project file."""

from __future__ import annotations

import os

from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.text import did_you_mean
from tinny.config.endpoint import Endpoint, parse_endpoint, parse_port
from tinny.config.options import BoxOptions, MountOption, Publish

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

MIN_CPUS, MAX_CPUS = 0.01, 1 << 16
MIN_MEMORY, MAX_MEMORY = 1 << 20, 1 << 62
MAX_CAP = 10**15
_MAX_NAME = 64
_UNITS = "kmgtp"


def bad_value(message: str, fix: str) -> Problem:
    return Problem("bad_option", message, fix=fix, status=BAD_INPUT)


def read_text(value: object) -> str:
    text = os.fspath(value) if hasattr(value, "__fspath__") else value
    if not isinstance(text, str):
        raise bad_value(f"the value must be text, not {type(value).__name__}", "put it in quotes")
    if not text or "\0" in text:
        raise bad_value("the value holds a NUL character" if text else "the value is empty", "give it, or leave it out")
    return text


def _spelled(value: object) -> str:
    """A number is read as the text that it would be typed as."""
    if isinstance(value, int) and value.bit_length() > 64:
        raise bad_value("the number is too large", "write a smaller one")
    return str(value) if isinstance(value, int | float) else read_text(value).strip()


def _decimal(text: str) -> float | None:
    return float(text) if text.isascii() and text.replace(".", "", 1).isdigit() else None


def read_choice(value: object, *choices: str) -> str:
    if (text := _spelled(value).lower()) not in choices:
        raise bad_value(f"{value!r} is not a choice{did_you_mean(text[:80], choices)}", f"write {' or '.join(choices)}")
    return text


def read_switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise bad_value("the value must be true or false", "write true or false, without quotes")
    return value


def read_network(value: object) -> str:
    if isinstance(value, str) and value.strip().lower() == "bridge":  # agents-sandbox's word
        return "open"
    return read_choice(value, "allowlist", "open", "none")


def read_draft_name(value: object) -> str:
    """It must do for a git branch too, and not be taken for a checkpoint's number."""
    name = read_name(value)
    if name.isdecimal() or ".." in name or name.endswith((".", ".lock")):
        raise bad_value(f"{name!r} cannot be a draft's name", "use one such as fix-login")
    return name


def read_name(value: object) -> str:
    """A name that is safe as one part of a path."""
    name = read_text(value)
    plain = name.isascii() and name[0].isalnum() and all(c.isalnum() or c in "._-" for c in name)
    if not plain or len(name) > _MAX_NAME:
        fix = f"use up to {_MAX_NAME} letters, digits, dots, dashes and underscores, beginning with a letter or digit"
        raise bad_value(f"{name!r} is not a usable name", fix)
    return name


def read_cpus(value: object) -> float:
    cpus = _decimal(_spelled(value))
    if cpus is None or not MIN_CPUS <= cpus <= MAX_CPUS:
        raise bad_value(f"{value!r} is not a number of processors", f"write a number from {MIN_CPUS}, such as 2 or 0.5")
    return cpus


def read_memory(value: object) -> int:
    text = _spelled(value).lower()
    digits = text.rstrip(f"{_UNITS}ib")
    scales = {unit + end: 1024**power for power, unit in enumerate(_UNITS, 1) for end in ("", "b", "ib")}
    number, scale = _decimal(digits.rstrip()), {"": 1, "b": 1, **scales}.get(text[len(digits) :])
    if number is None or scale is None or number * scale > MAX_MEMORY:
        raise bad_value(f"{value!r} is not a size", "write a number and a unit, such as 512m or 4g")
    if number * scale < MIN_MEMORY:
        raise bad_value(f"{value!r} is less than one megabyte", "write a number and a unit, such as 512m or 4g")
    return int(number * scale)


def read_cost(value: object) -> float:
    cost = _decimal(f"{value:.9f}" if isinstance(value, float) else _spelled(value).removeprefix("$"))
    if not cost or cost > MAX_CAP:
        raise bad_value(f"{value!r} is not an amount of dollars", "write a number above 0, such as 10 or 0.50")
    return cost


def read_tokens(value: object) -> int:
    text = _spelled(value).lower().replace("_", "")
    scale = {"k": 1_000, "m": 1_000_000}.get(text[-1:], 1)
    tokens = (_decimal(text[:-1] if scale > 1 else text) or 0) * scale
    if not 1 <= tokens <= MAX_CAP or (scale == 1 and isinstance(value, str) and "." in text):  # as in 100.000
        raise bad_value(f"{value!r} is not a number of tokens", "write a number above 0, such as 50000, 500k or 2m")
    return round(tokens)


def read_duration(value: object) -> float:
    """In seconds, which is also what a bare number means."""
    rest, seconds = _spelled(value).lower(), 0.0
    for unit, scale in (("d", 86400), ("h", 3600), ("m", 60), ("s", 1)):
        digits, found, after = rest.partition(unit)
        if found and (number := _decimal(digits.strip())) is not None:
            rest, seconds = after, seconds + number * scale
    if rest:
        seconds = 0 if seconds else _decimal(rest) or 0
    if not 0 < seconds <= MAX_CAP:
        raise bad_value(f"{value!r} is not a length of time", "write one such as 90s, 45m, 2h, 1h30m or 1d")
    return seconds


def read_host(value: object) -> Endpoint:
    return parse_endpoint(read_text(value))


def read_publish(value: object) -> Publish:
    ports = [parse_port(part) or 0 for part in _spelled(value).split(":")]
    if len(ports) > 2 or not all(ports):
        fix = "write PORT or HOST_PORT:PORT, each from 1 to 65535; it answers on the host's loopback only"
        raise bad_value(f"{value!r} is not a port", fix)
    return Publish(ports[0], ports[-1])


def is_variable_name(text: str) -> bool:
    return text.isascii() and text.isidentifier()


def read_variable(value: object) -> tuple[str, str | None]:
    """What was given may be private, so no error repeats it."""
    name, has_value, content = read_text(value).partition("=")
    if not is_variable_name(name):
        raise bad_value("a variable's name is letters, digits and _", "write NAME or NAME=VALUE")
    return name, content if has_value else None


def read_secret(value: object) -> tuple[str, Endpoint]:
    """People write the key itself here by mistake, so no error repeats what was given."""
    name, _, host = read_text(value).partition("=")
    fix = "write NAME=HOST[:PORT], such as GH_TOKEN=api.github.com; the value is taken from the variable NAME"
    if not is_variable_name(name) or not host:
        raise bad_value("a variable's name and a host are needed", fix)
    try:
        endpoint = parse_endpoint(host)
    except Problem:
        endpoint = None
    if endpoint is None or (endpoint.port is None and not {".", ":"} & set(endpoint.host)):
        raise bad_value(f"what follows {name}= is not a full host name, or a host and port", fix)
    return name, endpoint


def read_mount(value: object) -> MountOption:
    """The source is not yet expanded, and an empty target stands for the source's own path."""
    if hasattr(value, "__fspath__"):  # a path object is a path, whatever signs it holds
        return MountOption(read_text(value).replace("$", "$$"), "")
    parts = read_text(value).split(":")
    mode = parts.pop().lower() if len(parts) > 1 and parts[-1].lower() in ("ro", "rw") else "ro"
    if len(parts) > 2 or not all(parts):
        raise bad_value(f"{value!r} is not a mount", "write SRC[:DST][:ro|rw]; the only modes are ro and rw")
    return MountOption(parts[0], read_target(parts[1]) if parts[1:] else "", mode == "rw")


def read_target(value: object) -> str:
    target = read_text(value)
    if not target.startswith("/") or "$" in target or "`" in target or ".." in target.split("/"):
        fix = "write the path in the box in full, such as /mnt/data; ~, variables and .. work only in a source"
        raise bad_value(f"the target {target!r} is not a literal, absolute path", fix)
    return os.path.normpath("/" + target.lstrip("/"))


# Each option's field in BoxOptions, and the reader of one value.
READERS: dict[str, tuple[str, Callable[[object], object]]] = {
    "allow": ("allow", read_host),
    "network": ("network", read_network),
    "env": ("env", read_variable),
    "secret": ("secrets", read_secret),
    "mount": ("mounts", read_mount),
    "publish": ("publish", read_publish),
    "draft": ("draft", read_draft_name),
    "backend": ("backend", read_name),
    "runtime": ("runtime", read_name),
    "container_profile": ("container_profile", read_name),
    "profile": ("profile", read_name),
    "config": ("config", read_text),
    "cpus": ("cpus", read_cpus),
    "memory": ("memory", read_memory),
    "max_cost": ("max_cost", read_cost),
    "max_tokens": ("max_tokens", read_tokens),
    "max_time": ("max_time", read_duration),
    "unmetered": ("unmetered", read_host),
    "no_checkpoint": ("no_checkpoint", read_switch),
    "unprotected": ("unprotected", read_text),
}


def read_option(name: str, value: object) -> tuple[str, object]:
    """The field of BoxOptions that the option fills, and what with."""
    field, read = READERS[name]
    if BoxOptions._defaults[field] != ():
        return field, read(value)
    return field, tuple(map(read, _items(name, value)))


def _items(name: str, value: Any) -> Iterable[object]:
    if hasattr(value, "items"):
        if name not in ("env", "secret"):
            raise bad_value("the value must be a list", "write it as a list")
        pairs = ((key, _items("", items) if name == "secret" else [items]) for key, items in value.items())
        return [_pair(key, item) for key, items in pairs for item in items]
    return [value] if isinstance(value, str | bytes) or not hasattr(value, "__iter__") else list(value)


def _pair(name: object, value: object) -> str:
    if not is_variable_name(read_text(name)):
        raise bad_value("a variable's name is letters, digits and _", "correct the name")
    if value is None:
        return str(name)
    return f"{name}={_spelled(value) if type(value) is int else '' if value == '' else read_text(value)}"


def within(label: str, problem: Problem) -> Problem:
    """The same problem, saying which option or key it is about."""
    return Problem(problem.code, f"{label}: {problem.message}", fix=problem.fix, status=BAD_INPUT, **problem.details)


def in_file(path: str, problem: Problem) -> Problem:
    code = "bad_project_file" if problem.code in ("bad_option", "bad_host") else problem.code
    return within(path, Problem(code, problem.message, fix=problem.fix, file=path))


def read_keywords(given: dict[str, object], folder: str) -> BoxOptions:
    fields: dict[str, Any] = {}
    for name, value in given.items():
        if name not in READERS:
            message = f"there is no box option {name!r}{did_you_mean(name, list(READERS))}"
            raise bad_value(message, f"use one of {', '.join(READERS)}")
        if value is None:
            continue
        try:
            field, fields[field] = read_option(name, value)
            if field == "mounts":
                from tinny.config.sources import expand_mount

                fields[field] = tuple(expand_mount(mount, folder, os.environ) for mount in fields[field])
        except Problem as problem:
            raise within(f"--{name.replace('_', '-')}", problem) from None
    if "config" in fields:
        fields["config"] = os.path.join(folder, os.path.expanduser(fields["config"]))
    return refuse_conflicts(from_folder(BoxOptions(**fields), folder))


def from_folder(options: BoxOptions, folder: str) -> BoxOptions:
    """With its unprotected paths made absolute. No link is followed: a box could turn one."""
    return options.replace(unprotected=tuple(os.path.normpath(os.path.join(folder, p)) for p in options.unprotected))


def refuse_conflicts(options: BoxOptions) -> BoxOptions:
    if options.network == "none" and (options.allow or options.secrets):
        name = "allow" if options.allow else "secret"
        raise bad_value(f"`{name}` needs a network, but `network` is none", "drop it, or choose the network allowlist")
    if both := sorted(dict(options.env).keys() & dict(options.secrets).keys()):
        raise bad_value(f"{both[0]} is given as both `env` and `secret`", "keep `secret`, so that it stays on the host")
    ports: dict[int, int] = {}
    for publish in options.publish:
        if ports.setdefault(publish.host_port, publish.box_port) != publish.box_port:
            raise bad_value(f"the host's port {publish.host_port} is published twice", "give each its own host port")
    return options.replace(publish=tuple(dict.fromkeys(options.publish)))
