"""Tell a fetch from an upload, at a host that is allowed only so that code can come from it. Nothing here does I/O.

Anybody can have an account at a registry or a git host, and so could be sent the project there.
"""

from __future__ import annotations

import re
from urllib.parse import unquote_to_bytes

from tinny.gate.messages import Head

_READS = (b"GET", b"HEAD", b"OPTIONS")
# Questions that are sent as a POST: git's, Git LFS's and an audit of npm packages.
_QUESTION = re.compile(rb"/(?:git-upload-pack|info/lfs/objects/batch|-/npm/v1/security/(?:advisories|audits)[/\w]*+)\Z")
# What could take a path with such an ending elsewhere. By the last two, GitLab and Gitea make a file of any name.
_ASTRAY = re.compile(rb"[\0-\x1f#%;?\\]|/\.{,2}/|/repository/files/|/repos/[^/]++/[^/]++/contents/")


def only_fetches(request: Head) -> bool:
    if request.upgrade or any(b"method" in name.lower() for name, _ in request.headers):  # which could override it
        return False
    if request.method == b"POST":
        return bool(_QUESTION.search(request.text)) and not _ASTRAY.search(unquote_to_bytes(request.text))
    has_body = request.chunked or request.own.get(b"content-length", b"").strip(b"0 \t")
    # The first request of a push is a GET, and only of a reply to that one does git show the text.
    return request.method in _READS and not has_body and not request.text.endswith(b"?service=git-receive-pack")
