"""`tinny pie`."""

from tinny.cli.grammar import Call, usage_problem


def pie(call: Call) -> int:
    if not call.has("no-box"):
        from tinny.cli.run import agent

        return agent(call)
    if others := [name for name in call.values if name != "no-box"]:
        raise usage_problem(call.command, f"--{others[0]} is an option of a box, so it cannot go with --no-box")
    from tinny.pie.main import main

    main(call.words)
