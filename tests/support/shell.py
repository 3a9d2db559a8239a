"""A box that stays, and runs one shell line at a time, as an agent's does."""

import signal


class Shell:
    def __init__(self, machine, *options, **keywords):
        loop = 'while read -r line; do (eval "$line") </dev/null 2>&1; echo "status $?"; done'
        self.process = machine.start_box(loop, *options, **keywords)

    def __call__(self, line, status=0):
        self.process.stdin.write(f"{line}\n")
        self.process.stdin.flush()
        output = ""
        while not (row := self.process.stdout.readline()).startswith("status "):
            assert row, self.process.stderr.read()
            output += row
        assert status is None or row == f"status {status}\n", output
        return output.rstrip("\n")

    def end(self):
        """Returns what tinny said."""
        return self.process.communicate("")[1]

    def kill(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()
