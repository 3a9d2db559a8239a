"""The process that answers for a box's views lasts, and the box cannot be rid of it."""

from support.machine import eventually
from support.shell import Shell


def server(shell):
    """The newest. A child of one has the same command line until it has become git."""
    parents = dict(row.split()[:2] for row in shell("ps -eo pid,ppid,args | grep 'git_serv[e]'").splitlines())
    return max(int(pid) for pid, parent in parents.items() if parent not in parents)


def test_one_process_serves_every_round_and_is_replaced_when_the_box_kills_or_stops_it(machine):
    machine.repository()
    shell, servers = Shell(machine), []
    for number, attack in enumerate(("true", "true", "kill -KILL {}", "kill -STOP {}")):
        shell(f"{attack.format(*servers[-1:])} && git commit -q --allow-empty -m {number}")
        eventually(lambda: machine.git("log", "-1", "--format=%s") == str(number))  # noqa: B023
        servers.append(server(shell))
    assert servers[0] == servers[1] and len(set(servers)) == 3
    assert "4 commits on main" in shell.end()


def test_the_lock_of_a_git_that_was_killed_in_the_box_goes(machine):
    machine.repository()
    shell = Shell(machine)
    shell("GIT_EDITOR='kill -9 $PPID #' git commit -a --allow-empty", status=137)
    eventually(lambda: shell("git commit -qam after --allow-empty 2>/dev/null && echo made", status=None) == "made")
    shell.end()
    assert machine.git("log", "-1", "--format=%s") == "after"
