import json

import pytest

LINES = "".join(f"line {number}\n" for number in range(1, 10))


class Drafting:
    """The commands around the draft `work`."""

    def __init__(self, machine):
        self.machine = machine

    def run(self, script, name="work", **keywords):
        return self.machine.box(f"set -e; {script}", "--draft", name, **keywords)

    def sh(self, script, **keywords):
        return self.machine.host("sh", "-ec", script, **keywords).stdout

    def land(self, *words, **keywords):
        return json.loads(self.machine.tinny("land", "work", "--force", *words, **keywords).stdout)

    def refused(self, *words, status=1):
        return json.loads(self.machine.tinny(*words, status=status).stderr.splitlines()[-1])["error"]

    def listed(self):
        return {each["name"]: each for each in json.loads(self.machine.tinny("drafts").stdout)}

    def state(self):
        """All of the checkout and its git state that a user would notice."""
        files = "find . -name .git -prune -o -printf '%p %m %l\n' -type f -exec cat {} \\; | sort"
        return self.sh(f"{files}; git for-each-ref refs/heads refs/tags refs/tinny/ refs/stash; git ls-files -s")


@pytest.fixture
def drafting(machine):
    return Drafting(machine)


@pytest.fixture
def repository(machine):
    return machine.repository(files={"a": LINES, "b": LINES, "c": LINES, "src/d": "d\n", ".gitignore": ".env\n"})


@pytest.fixture(params=["overlay", "copy"])
def either_kind(request, machine):
    machine.env["TINNY_DRAFT_COPY"] = "1" if request.param == "copy" else "0"
    return request.param
