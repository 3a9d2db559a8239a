"""Which session an agent starts with."""

from __future__ import annotations

import os

from tinny.base.problem import BAD_INPUT, NOT_FOUND, Problem
from tinny.pie.context.settings import default_agent_dir
from tinny.pie.context.trust import load_settings
from tinny.pie.options import Options
from tinny.pie.session.file import Session
from tinny.pie.session.finding import Shelf


def agent_dir_of(options: Options) -> str:
    return os.path.abspath(os.path.expanduser(options.agent_dir or default_agent_dir()))


def first_shelf(options: Options) -> Shelf:
    cwd, agent_dir = os.path.abspath(options.cwd), agent_dir_of(options)
    custom = options.session_dir or os.environ.get("PI_CODING_AGENT_SESSION_DIR")
    custom = custom or load_settings(cwd, agent_dir, options.approve).get("sessionDir")
    return Shelf(agent_dir, cwd, custom and os.path.normpath(os.path.join(cwd, os.path.expanduser(custom))))


def first_session(options: Options, shelf: Shelf) -> Session:
    if options.no_session:
        return Session.in_memory(shelf.cwd, options.session_id)
    if options.fork:
        return shelf.fork_file(shelf.locate(options.fork)[0], options.session_id)
    if options.session:
        path, elsewhere = shelf.locate(options.session)
        if elsewhere is not None:
            fix = f"run pie there, or continue a copy here with --fork {options.session}"
            raise Problem("session_elsewhere", f"that session belongs to {elsewhere}", fix=fix, status=BAD_INPUT)
        return open_session(path, shelf.cwd)
    if options.continue_:
        return shelf.latest()
    if options.session_id and (found := shelf.with_id(options.session_id)):
        return open_session(found.path, shelf.cwd)
    return shelf.new(options.session_id)


def open_session(path: str, cwd: str) -> Session:
    session = Session.open(path, cwd)
    if not os.path.isdir(session.cwd):
        session.close()
        message, fix = f"the session's folder {session.cwd} is gone", f"continue a copy here with --fork {path}"
        raise Problem("session_folder_gone", message, fix=fix, status=NOT_FOUND)
    return session
