"""Work out the least of the host that makes the programs on its PATH run. Needed only on a cache miss."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from tinny.base.paths import home, is_within
from tinny.config.knowledge import knowledge
from tinny.host.tool_covers import Covers
from tinny.host.tool_data import expand, is_like, matching, names_in, start_of
from tinny.host.tool_folders import Folders
from tinny.host.tool_reach import Reach
from tinny.host.tool_versions import carry_versions
from tinny.host.tools import Tools

if TYPE_CHECKING:
    from tinny.base.cache import Watch

MAX_SINGLE_PROGRAMS = 100  # of one folder that cannot be mounted whole
_SCRIPT_BYTES = 4096
_INTERPRETER = re.compile(rb"""\A#!\s*(/\S+)|\bexec'? +(?:"(/[^"$\n]+)"|'(/[^'\n]+)'|(/[^\s;$]+))""")
_BASE_PYTHON = re.compile(rb"^home *= *(/[^\r\n]*)", re.MULTILINE)
_BIN = ("bin", "sbin", "condabin")


def survey_tools(environ: Mapping[str, str], project: str, watch: Watch) -> Tools:
    return _Survey(environ, project, watch).run()


class _Survey:
    def __init__(self, environ: Mapping[str, str], project: str, watch: Watch) -> None:
        self.environ, self.watch, self.home = environ, watch, home()
        self.rules = rules = knowledge("tools", watch)
        self.reach = Reach(project, [self.home, *expand(rules["broad"], environ)], watch)
        self.covers = Covers(rules, self.reach)
        self.folders = Folders(rules, self.reach, environ)
        self.roots = [
            (os.path.realpath(root), root, manager)
            for manager in rules["managers"]
            for root in expand(manager["roots"], environ)
        ]
        self.variables: dict[str, str] = {}
        self.home_files: dict[str, str] = {}
        self.distrusted: list[str] = []
        self.seen: set[tuple[str, str]] = set()

    def run(self) -> Tools:
        reach, rules = self.reach, self.rules
        self.system()
        entries = [*self.environ.get("PATH", "").split(":"), *rules["system_path"]]
        path = [self.path_entry(entry) for entry in dict.fromkeys(entries) if not is_like(entry, rules["foreign"])]
        for real, root, manager in self.roots:
            if manager.get("always") and os.path.isdir(self.watch(root)):
                self.manager(real, root, manager)
        self.named_by_variables()
        self.own_interpreter()
        covers, stand_ins = self.covers.found()
        return Tools(
            mounts=(*((real, real, why) for real, why in reach.outermost().items()), *stand_ins),
            covers=covers,
            links=tuple(reach.links().items()),
            path=tuple(dict.fromkeys(filter(None, path))),
            distrusted=tuple(self.distrusted),
            variables=tuple(self.variables.items()),
            home_files=tuple(self.home_files.items()),
            home_path=tuple(rules["home"]["path"]),
            home_variables=tuple(rules["home"]["variables"].items()),
        )

    def is_new(self, job: str, path: str) -> bool:
        new = (job, path) not in self.seen
        self.seen.add((job, path))
        return new

    def system(self) -> None:
        for top in self.rules["system"]:
            if route := self.reach.follow(top):
                self.reach.mount(route.end, "the system's programs", own=True)
                self.reach.keep(route)
        self.watch("/etc/alternatives")
        self.covers.search_usr()
        for listing in matching("/etc/ld.so.conf.d", ["*.conf"], self.watch):
            for line in os.fsdecode(start_of(listing)).split():
                self.library(line, "the system's libraries")

    def named_by_variables(self) -> None:
        for group, names in self.rules["variables"].items():
            for name in filter(self.environ.get, names):
                for place in expand(self.environ[name].split(" " if group == "programs" else ":"), {}):
                    if group == "programs":
                        self.program(place)
                    elif group == "prefixes":
                        self.linked_prefix(place)
                    else:
                        self.library(place, name, in_projects=group != "sources")

    def own_interpreter(self) -> None:
        """tinny's own code in the box runs on it, so it is there whatever the rules say."""
        executable = os.path.realpath(sys.executable)
        self.program(executable)
        needed = [executable, os.path.dirname(os.__file__)]
        if is_within(executable, os.path.realpath(sys.prefix)) and sys.prefix != sys.base_prefix:
            needed.append(f"{sys.prefix}/pyvenv.cfg")
        if not self.reach.has(os.path.realpath(libraries := f"{sys.base_prefix}/lib")):
            needed += matching(libraries, ["*.so*"], self.watch)
        for path in needed:
            self.reach.mount(os.path.realpath(path), "the Python that tinny runs on", own=True)
            if route := self.reach.follow(path):
                self.reach.keep(route)

    def path_entry(self, entry: str) -> str:
        """Mount what a folder on PATH needs. The result is its name in the box."""
        reach = self.reach
        entry = self.home + entry[1:] if entry.startswith("~/") else entry
        if not entry.startswith("/") or is_within(os.path.normpath(entry), reach.project):
            return entry
        route = reach.follow(entry)
        real = route.end if route else os.path.realpath(entry)
        if not route or real in reach.writable or reach.is_writable(real):
            if os.path.isdir(self.watch(entry)) and not reach.has(real):
                self.distrusted.append(entry)
            if route:
                reach.keep(route)
            return entry
        if not reach.is_broad(real):
            managed = self.managed(real)
            if not managed and not reach.has(real):
                self.folder_of_programs(real)
            # Shims lead nowhere new, and each new shell touches their folder.
            if not (managed and real.endswith("/shims")):
                self.watch(entry)
                self.programs_in(real)
            reach.keep(route)
        if real.startswith("/usr/"):
            self.covers.search(os.path.dirname(real))
        through_etc = any(link.startswith("/etc/") for link in route.links)
        return real if through_etc or (route.links and not reach.has(real)) else entry

    def folder_of_programs(self, real: str) -> None:
        prefix, name = os.path.split(real)
        if "/node_modules/" in real:
            self.node_modules(real)
        elif name in _BIN:
            self.prefix(prefix)
            self.whole(real, "on PATH")
        else:
            programs = [path for name in names_in(real) if _is_program(path := f"{real}/{name}")]
            too_many = len(programs) > MAX_SINGLE_PROGRAMS and not self.folders.is_project(real)
            if too_many or self.folders.is_bundle(real) or len(programs) == len(names_in(real)):
                self.whole(real, "on PATH")
            else:
                for program in programs[:MAX_SINGLE_PROGRAMS]:
                    if not os.path.islink(program):
                        self.reach.mount(program, "on PATH")

    def programs_in(self, real: str) -> None:
        """Follow links and interpreters out of a folder."""
        if not self.is_new("folder", real):
            return
        packaged = real in ("/usr/bin", "/usr/sbin", "/bin", "/sbin") or real.startswith(("/nix/store/", "/gnu/store/"))
        with suppress(OSError):
            for entry in sorted(os.scandir(real), key=lambda entry: entry.name):
                if not packaged or (entry.is_symlink() and "/" in os.readlink(entry)):
                    self.program(entry.path)

    def program(self, path: str) -> None:
        reach = self.reach
        if not self.is_new("program", path) or not (route := reach.follow(path)) or not _is_program(route.end):
            return
        real = route.end
        if is_like(real, self.rules["foreign"]):
            return
        for link in route.links:  # a virtual environment's python is only a link
            prefix = os.path.dirname(os.path.dirname(link))
            if not reach.has(prefix) and os.path.exists(f"{prefix}/pyvenv.cfg") and not self.managed(prefix):
                self.prefix(prefix)
        if not reach.has(real):
            self.watch(path)
            self.installed_program(real)
        reach.keep(route)
        packaged = real.startswith("/usr/") and not real.startswith("/usr/local/")
        if packaged or not reach.has(real) or reach.is_writable(real):
            return
        if (start := start_of(real, _SCRIPT_BYTES)).startswith(b"#!"):
            for match in _INTERPRETER.findall(start):
                self.program(os.fsdecode(b"".join(match)))

    def installed_program(self, real: str) -> None:
        folder = os.path.dirname(real)
        prefix, name = os.path.split(folder)
        if self.reach.is_writable(real) or (self.managed(real) and self.reach.has(real)):
            return
        if "/node_modules/" in real:
            self.node_modules(real)
        elif name in _BIN:
            self.prefix(prefix)
        elif self.folders.is_bundle(folder) and not self.folders.in_project(folder):
            self.whole(folder, "a program on PATH leads here")
        self.reach.mount(real, "a program on PATH leads here")

    def node_modules(self, real: str) -> None:
        self.whole(real.partition("/node_modules/")[0] + "/node_modules", "Node packages on PATH")

    def library(self, path: str, why: str, *, in_projects: bool = True) -> None:
        if not path.startswith("/") or is_within(path, self.reach.project):
            return
        if not self.reach.has(path) and not self.reach.is_broad(path):
            self.watch(path)
        if route := self.reach.follow(path):
            real = route.end
            is_work = self.folders.is_project(real) or (not in_projects and self.folders.in_project(real))
            if not is_work:
                self.whole(real, why)
            self.reach.keep(route)

    def linked_prefix(self, path: str) -> None:
        if (route := self.reach.follow(path)) and not self.managed(route.end):
            self.prefix(route.end)
        if route:
            self.reach.keep(route, partly=True)

    def prefix(self, real: str) -> None:
        """Mount what the programs in `real`/bin need."""
        reach, rules = self.reach, self.rules
        if not self.is_new("prefix", real) or reach.has(real) or reach.is_writable(f"{real}/bin"):
            return
        if real == os.path.realpath(f"{self.home}/.local"):
            self.user_site(real)
            self.parts(real, rules["local_parts"], "installed in ~/.local")
            return
        if not reach.above(real):
            return
        kind: dict[str, Any] = next((k for k in rules["kinds"] if os.path.exists(f"{real}/{k['sign']}")), {})
        why, parts = kind.get("name", "the prefix of a program on PATH"), [*rules["parts"], *kind.get("parts", ())]
        names = [name for name in names_in(self.watch(real)) if not is_like(name, rules["trimmings"])]
        if not kind and self.folders.in_project(real):
            for library in matching(real, ["lib", "lib64"], self.watch):
                if any(is_like(name, ("*.so", "*.so.*")) for name in names_in(library)):
                    self.library(library, why)
            return
        needs_all = bool(kind) and "parts" not in kind and not self.folders.is_project(real)
        if not ((needs_all or all(is_like(name, parts) for name in names)) and self.whole(real, why)):
            self.parts(real, parts, why)
        self.inside(real, real, kind)
        if base := _BASE_PYTHON.search(start_of(f"{real}/pyvenv.cfg")):  # one made with --copies has no link to it
            self.program(f"{os.fsdecode(base[1])}/python3")

    def parts(self, real: str, parts: Iterable[str], why: str) -> None:
        for part in matching(real, parts, self.watch):
            if (route := self.reach.follow(part)) and not self.folders.in_other_project(route.end, real):
                self.whole(route.end, why)
                self.reach.keep(route)

    def whole(self, real: str, why: str) -> bool:
        if self.reach.has(real):
            return True
        if self.reach.mount(real, why) and os.path.isdir(real):
            self.covers.search(real)
            self.covers.hide_repositories(real)
        return self.reach.has(real)

    def user_site(self, local: str) -> None:
        """`pip install --user` in the box has a folder of its own, which leads on to the host's."""
        for site in matching(f"{local}/lib", ["python*/site-packages"], self.watch):
            line = f"import site; site.addsitedir({site!a})\n"
            self.home_files[f".local/{os.path.relpath(site, local)}/tinny-host.pth"] = line

    def managed(self, real: str) -> bool:
        """Mount the manager that holds this path, if there is one."""
        return any(is_within(real, top) and self.manager(top, root, manager) for top, root, manager in self.roots)

    def manager(self, real: str, root: str, manager: dict[str, Any]) -> bool:
        reach = self.reach
        if not (route := reach.follow(root)) or not reach.above(real):
            return False
        if self.is_new("manager", real):
            if "parts" in manager:
                self.parts(real, manager["parts"], manager["name"])
            elif not reach.mount(real, manager["name"]):
                return False
            reach.keep(route, partly=True)
            self.inside(real, root, manager)
            self.home_files |= carry_versions(manager, reach, self.environ)
        return "parts" in manager or reach.has(real)

    def inside(self, real: str, root: str, rule: dict[str, Any]) -> None:
        """Apply what is known of a manager or a kind of prefix."""
        for name, value in rule.get("variables", {}).items():
            self.variables.setdefault(name, value.format(root=root))
        if self.reach.is_writable(f"{real}/bin"):
            return
        self.covers.search(real)
        for path in matching(real, rule.get("hide", ()), self.watch):
            self.covers.hide(path, f"not needed of {rule['name']}")
        for prefix in matching(real, rule.get("prefixes", ()), self.watch):
            if os.path.realpath(prefix) == prefix:
                self.covers.search(prefix)
            else:
                self.linked_prefix(prefix)


def _is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)
