"""Read the host's Pi folder: its settings, what they name, and where its sessions are."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from tinny.base.paths import home, is_within, parents
from tinny.base.pi_layout import CONTEXT_FILES, PROMPT_FILES, RESOURCES, session_folder_name
from tinny.base.problem import Problem
from tinny.base.settings import check_characters, read_settings
from tinny.config.pi_values import found_at, without_user
from tinny.host.pi import AGENT_FOLDER, PiFacts, absolute
from tinny.host.pi_credentials import Credentials
from tinny.host.pi_paths import Showing
from tinny.host.pi_saved_keys import key_file, keys_folder, saved_providers
from tinny.host.writable import marks_folder

if TYPE_CHECKING:
    from tinny.base.cache import Watch
    from tinny.host.project import Project

_LINKED = (*RESOURCES, *CONTEXT_FILES, *PROMPT_FILES, "npm", "git", "bin/fd", "bin/rg")
_SHARED_SKILLS = ".agents/skills"
_MODEL_LISTS = "models-store.json"
_WITH_KEYS = ("auth.json", "models.json", "mcp.json")
# The gate is the box's proxy, `apiKeys` is where old versions kept keys, and the box keeps track of the news itself.
_HOST_ONLY_SETTINGS = ("httpProxy", "apiKeys", "sessionDir", "lastChangelogVersion")
_REMOTE_SOURCES = ("npm:", "git:", "github:", "http:", "https:", "ssh:", "builtin:")
_SCRIPTS = (".js", ".mjs", ".cjs", ".ts", ".py", ".sh")


def find_setup(project: Project, folder: str, sessions_variable: str | None, watch: Watch) -> PiFacts:
    watch(marks_folder())
    setup = _Setup(project, folder, watch)
    settings, settings_trusted = setup.read("settings.json")
    sessions, moved = setup.find_sessions(sessions_variable, settings.get("sessionDir") if settings_trusted else None)
    setup.show_resources()

    credentials = Credentials(folder, {name: setup.read_trusted(name) for name in _WITH_KEYS}, watch)
    watch(keys_folder())
    for provider in saved_providers() if folder != os.devnull else ():  # an isolated profile gets none
        credentials.use_saved_key(provider, key_file(provider))
    for server in credentials.files["mcp.json"].get("mcpServers", {}).values():
        setup.show_program(server)
    files = {
        "settings.json": setup.settings_for_box(settings, trusted=settings_trusted),
        "keybindings.json": setup.read("keybindings.json")[0],
        **credentials.files,
    }
    lists = f"{folder}/{_MODEL_LISTS}"
    copies = ((f"{AGENT_FOLDER}/{_MODEL_LISTS}", lists),) if setup.showing.show(lists) else ()
    return PiFacts(
        files=tuple((name, _changes(content)) for name, content in files.items()),
        keys=tuple(credentials.keys.values()),
        providers=tuple(credentials.providers.values()),
        servers=tuple(credentials.servers),
        shown=setup.showing.shown(),
        home_links=tuple(setup.home_links.items()),
        home_copies=copies,
        sessions=sessions,
        sessions_moved=moved,
        notices=tuple(dict.fromkeys((*setup.showing.notices, *credentials.notices))),
    )


def _changes(content: dict[str, Any]) -> str:
    """A file as changes for `tinny.guest.merge`. Each setting, login, provider and server goes in whole."""
    tables = [name for name in ("providers", "mcpServers") if content.get(name) and isinstance(content[name], dict)]
    changes = [[[name], value] for name, value in content.items() if name not in tables]
    changes += [[[table, name], entry] for table in tables for name, entry in content[table].items()]
    return json.dumps(changes) if changes else ""


class _Setup:
    def __init__(self, project: Project, folder: str, watch: Watch) -> None:
        self._project, self._folder, self._watch = project, folder, watch
        self._private = [os.path.realpath(f"{folder}/{name}") for name in (*_WITH_KEYS, "mcp-auth.json", "sessions")]
        self.showing = Showing(project.root, self._private, watch)
        self.home_links: dict[str, str] = {}

    def read(self, name: str) -> tuple[dict[str, Any], bool]:
        """One of Pi's files, and whether it is beyond the reach of every box."""
        path = self._watch(f"{self._folder}/{name}")
        real, _ = self.showing.resolve(path)
        if os.path.exists(path) and is_within(real, self._project.root):
            self.showing.guard(real, hide=name == "auth.json")
        content = None if os.path.islink(real) else read_settings(path)
        check_characters(content, path)
        return content or {}, not self.showing.is_hostile(real)

    def read_trusted(self, name: str) -> dict[str, Any]:
        """A file that says where keys go, and which commands give them, counts only if no box could have written it."""
        content, trusted = self.read(name)
        if content and not trusted:
            path = f"{self._folder}/{name}"
            fix = "check it, and keep it outside the folders that you open in boxes"
            self.showing.notices.append(
                f"Pi does not get {path}, since a box can write {os.path.realpath(path)}: {fix}"
            )
        return content if trusted else {}

    def find_sessions(self, variable: str | None, setting: object) -> tuple[str, bool]:
        workdir, root = self._project.workdir, self._project.root
        default = f"{self._folder}/sessions/{session_folder_name(workdir)}"
        named = variable
        if not named and (own := self._project_session_setting()):
            if is_within(absolute(own, workdir), root):
                named = own
            else:
                self.showing.notices.append(f"sessions go to {default}: a project cannot name a folder outside itself")
                return default, True
        named = named or (setting if isinstance(setting, str) else None)
        if named and is_within(folder := absolute(named, workdir), root):
            return folder, True
        real, _ = self.showing.resolve(absolute(named, workdir) if named else default)
        if os.path.islink(real):
            message = f"Pi's sessions lie behind {real}, a link in a folder that a box can write"
            raise Problem("pi_sessions_unsafe", message, fix="name the folder that it leads to instead")
        self._private.append(real)
        return real, bool(named)

    def _project_session_setting(self) -> str | None:
        real, _ = self.showing.resolve(self._watch(f"{self._project.workdir}/.pi/settings.json"))
        try:
            setting = None if os.path.islink(real) else found_at(read_settings(real), "sessionDir")
            check_characters(setting, real)
        except Problem:
            return None  # Pi says so itself, and may be asked to repair it
        return setting if isinstance(setting, str) and "\0" not in setting else None

    def show_resources(self) -> None:
        real, _ = self.showing.resolve(self._folder)
        if is_within(real, self._project.root) and os.path.isdir(real):
            self.showing.guard(real)
            for private in (f"{real}/sessions", f"{real}/mcp-auth.json"):
                if os.path.exists(self._watch(private)) and not os.path.islink(private):
                    self.showing.guard(private, hide=True)
        for name in _LINKED:
            self._link(f"{AGENT_FOLDER}/{name}", f"{self._folder}/{name}")
        self._link(_SHARED_SKILLS, f"{home()}/{_SHARED_SKILLS}")
        for parent in parents(self._project.root):
            paths = (os.path.join(parent, name) for name in CONTEXT_FILES)
            if context := next((path for path in paths if os.path.isfile(self._watch(path))), None):
                self.showing.show(context)
            if not self._project.repository:  # Pi looks no higher than a repository's top
                self.showing.show(os.path.join(parent, _SHARED_SKILLS))

    def _link(self, in_home: str, path: str) -> None:
        if self.showing.show(path) and not any(is_within(in_home, linked) for linked in self.home_links):
            self.home_links = {linked: to for linked, to in self.home_links.items() if not is_within(linked, in_home)}
            self.home_links[in_home] = path

    def settings_for_box(self, settings: dict[str, Any], *, trusted: bool) -> dict[str, Any]:
        copy = {name: value for name, value in settings.items() if name not in _HOST_ONLY_SETTINGS}
        is_trusted = self._decided_trust()
        if is_trusted is None:
            is_trusted = copy.get("defaultProjectTrust") != "never"
        copy["defaultProjectTrust"] = "always" if is_trusted else "never"
        for name in (*RESOURCES, "packages"):
            if isinstance(entries := copy.get(name), list):
                copy[name] = [self._entry(entry, trusted) for entry in entries]
        if isinstance(shell := copy.get("shellPath"), str) and shell.startswith("~/"):
            copy["shellPath"] = self._entry(shell, trusted)
        return copy

    def _decided_trust(self) -> bool | None:
        """What the user has told the host's Pi about the nearest folder. The file itself stays out of the box."""
        try:
            decisions, workdir = self.read("trust.json")[0], self._project.workdir
        except Problem:
            return None  # Pi says so on the host
        found = (decisions.get(folder) for folder in (workdir, *parents(workdir)))
        return next((decision for decision in found if isinstance(decision, bool)), None)

    def _entry(self, entry: object, trusted: bool) -> object:
        """A package, path or pattern from the settings, as it must be written in the box."""
        if isinstance(entry, dict) and "source" in entry:
            return {**entry, "source": self._entry(entry["source"], trusted)}
        if not isinstance(entry, str) or "\0" in entry or not (text := entry.strip()):
            return entry
        sign = text[0] if text[0] in "!+-" else ""
        text = text.removeprefix(sign)
        if text.startswith(_REMOTE_SOURCES):
            return entry if "ssh://" in text else without_user(entry)
        is_pattern = bool(sign) or "*" in text or "?" in text
        if is_pattern and not text.startswith(("/", "~/", "../")):
            return entry
        path = absolute(unquote(text.removeprefix("file://")) if text.startswith("file://") else text, self._folder)
        inside = os.path.relpath(path, self._folder) if is_within(path, self._folder) else None
        if is_pattern:
            pass  # it only picks among what is found otherwise
        elif not trusted and not is_within(path, self._project.root):
            self.showing.notices.append(f"Pi does not get {path}, since a box can write the settings that name it")
        elif inside:
            self._link(f"{AGENT_FOLDER}/{inside}", path)
        else:
            self.showing.show(path)
        return sign + (inside or path)

    def show_program(self, server: dict[str, Any]) -> None:
        """Show an MCP server's program or script, but no other path among its arguments."""

        def on_host(word: object, is_program: bool) -> object:
            if not (isinstance(word, str) and word.startswith(("/", "~/")) and "\0" not in word):
                return word
            path = absolute(word, "/")
            if (is_program or word.endswith(_SCRIPTS)) and not is_within(path, self._project.root):
                self.showing.show(path)
            return path

        for name in {"command", "cwd"} & server.keys():
            server[name] = on_host(server[name], name == "command")
        if isinstance(server.get("args"), list):
            server["args"] = [on_host(word, False) for word in server["args"]]
