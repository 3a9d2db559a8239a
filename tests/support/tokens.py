"""A stand-in for a vendor's token server."""

import base64
import json
import time
from urllib.parse import parse_qsl


def jwt(**claims):
    return ".".join(base64.urlsafe_b64encode(json.dumps(p).encode()).decode().rstrip("=") for p in ({}, claims, "s"))


class Tokens:
    """A token server's route. It takes each refresh token once."""

    def __init__(self, access=lambda number: f"access-{number}", **more):
        self.access, self.more, self.number, self.renewals, self.reused = access, more, 0, 0, 0

    def __call__(self, handler):
        body = handler.seen.body.decode()
        fields = json.loads(body) if body.startswith("{") else dict(parse_qsl(body))
        if fields["grant_type"] == "refresh_token":
            if fields["refresh_token"] != f"real-refresh-{self.number}":
                self.reused += 1
                return handler.reply(json.dumps({"error": "invalid_grant", "given": fields["refresh_token"]}), 401)
            self.renewals += 1
        self.number += 1
        reply = {"access_token": self.access(self.number), "refresh_token": f"real-refresh-{self.number}"}
        time.sleep(0.2)  # room for a second renewal to overtake this one
        handler.reply(json.dumps(reply | {"expires_in": 3600} | self.more), 200, {"Content-Type": "application/json"})
