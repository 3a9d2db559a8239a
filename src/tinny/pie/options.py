"""How an agent is set up, by flags or by the SDK."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tinny.base.record import Record
from tinny.pie.messages import ThinkingLevel


class Options(Record):
    """Each field is the flag of the same name."""

    cwd: str = "."
    agent_dir: str | None = None
    approve: bool | None = None
    provider: str | None = None
    model: str | None = None
    models: Sequence[str] = ()
    api_key: str | None = None
    thinking: ThinkingLevel | None = None
    continue_: bool = False
    session: str | None = None
    session_id: str | None = None
    fork: str | None = None
    session_dir: str | None = None
    no_session: bool = False
    name: str | None = None
    tools: Sequence[str] | None = None
    exclude_tools: Sequence[str] = ()
    no_builtin_tools: bool = False
    no_tools: bool = False
    system_prompt: str | None = None
    append_system_prompt: Sequence[str] = ()
    skill: Sequence[str] = ()
    no_skills: bool = False
    prompt_template: Sequence[str] = ()
    no_prompt_templates: bool = False
    no_context_files: bool = False
    extension: Sequence[str] = ()
    no_extensions: bool = False
    no_mcp: bool = False
    offline: bool = False
    extension_flags: Mapping[str, str | bool] = {}  # those that pie itself does not know, without their dashes
