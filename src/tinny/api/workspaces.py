"""Workspaces as definitions."""

from __future__ import annotations

from tinny.api.definitions import Definitions
from tinny.config.workspace import WORKSPACES
from tinny.config.workspace_file import DEFAULTS

workspaces = Definitions(WORKSPACES, DEFAULTS)
