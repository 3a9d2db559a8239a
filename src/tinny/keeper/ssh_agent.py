"""Give a box its SSH_AUTH_SOCK."""

from __future__ import annotations

from tinny.base.problem import Problem
from tinny.base.text import printable
from tinny.gate.services import Service
from tinny.gate.ssh_agent import AgentFilter
from tinny.keeper.capture import capture_own
from tinny.keeper.session import Session
from tinny.plan.spec import GATE_PORT, SSH_AGENT_SOCKET, guest_command

_SERVICE = "ssh-agent"
_START_SECONDS = 60


def forward_agent(path: str, session: Session, services: dict[str, Service]) -> AgentFilter:
    """`path` is the agent's socket on the host, and is empty if there is none yet."""
    (agent := AgentFilter()).offer(path)
    services[_SERVICE] = Service(agent.serve)
    command = guest_command("ssh_agent", str(GATE_PORT), f"{_SERVICE}.tinny:1", SSH_AGENT_SOCKET)
    if (done := capture_own(session, command, _START_SECONDS)).returncode:
        reason = printable(done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200])
        fix = "mount nothing over /tmp, or turn `host.sshAgent` off"
        raise Problem("ssh_agent_failed", f"cannot make {SSH_AGENT_SOCKET} in the box: {reason}", fix=fix)
    return agent
