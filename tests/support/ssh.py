"""The real ssh, as the scratch user. It would read the settings of the real one, whatever HOME says."""


def aliases(machine):
    return machine.home / ".config/tinny/ssh/config"


def ssh_argv(machine, *words, config=None):
    return ["ssh", "-F", str(config or aliases(machine)), *map(str, words)]


def ssh(machine, script, *options, config=None, **keywords):
    return machine.host(*ssh_argv(machine, *options, "tinny-work", script, config=config), **keywords)
