"""The names of Pi's files and folders, on which pie and the host have to agree."""

CONTEXT_FILES = ("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")  # a folder's first counts
PROMPT_FILES = ("SYSTEM.md", "APPEND_SYSTEM.md")
RESOURCES = ("extensions", "skills", "prompts", "themes")  # each is a folder and a setting


def session_folder_name(cwd: str) -> str:
    return "--" + "".join("-" if c in "/\\:" else c for c in cwd.removeprefix("/")) + "--"
