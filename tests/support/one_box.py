"""Several scripts in one box, for back ends on which a start takes seconds."""

import re
import shlex
import subprocess

# In two parts, since a script may print this command line.
_END = r"""printf '\n--%s %d--\n' end $?; printf '\n--%s 0--\n' end >&2"""


def in_one_box(machine, scripts, *options, **keywords):
    """Run each script in a shell of its own, in turn. Returns the status and output of each."""
    whole = machine.box("\n".join(f"sh -c {shlex.quote(script)}; {_END}" for script in scripts), *options, **keywords)
    out, errors = (re.split(r"\n--end (\d+)--\n", text) for text in (whole.stdout, whole.stderr))
    parts = zip(scripts, map(int, out[1::2]), out[:-1:2], errors[:-1:2], strict=True)
    return [subprocess.CompletedProcess(*part) for part in parts]


def output(result, status=0):
    assert result.returncode == status, result
    return result.stdout
