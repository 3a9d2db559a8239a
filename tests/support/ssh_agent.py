"""A real ssh-agent of the scratch user."""

from support.machine import eventually, need


def new_key(machine, name, passphrase=""):
    (key := machine.home / ".ssh" / name).parent.mkdir(exist_ok=True)
    machine.host(need("ssh-keygen"), "-qt", "ed25519", "-N", passphrase, "-C", name, "-f", key)
    return key


def public(key):
    return " ".join(key.with_suffix(".pub").read_text().split()[:2])


def start_agent(machine, *keys, name="agent"):
    """It becomes the machine's, and ends with the test."""
    socket = machine.folder / name
    process = machine.start([need("ssh-agent"), "-Da", name], cwd=machine.folder)  # the whole path may be too long
    eventually(socket.exists)
    for key in keys:
        machine.host("ssh-add", key, cwd=machine.folder, env={"SSH_AUTH_SOCK": name})
    machine.env["SSH_AUTH_SOCK"] = str(socket)
    return process
