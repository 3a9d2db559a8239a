"""What one version of tinny has cached is not used by the next."""

import subprocess
import sys
import zipfile
from pathlib import Path

import tinny

ASK = """
import sys, time
from tinny.base.cache import cached
from tinny.base.sample import VALUE
cached("first", None, lambda _: 0)
print(flush=True); sys.stdin.readline(); time.sleep(0.05)
print(cached("sample", None, lambda _: VALUE))
"""


def test_an_upgrade_by_pip_ends_the_cache_even_for_what_a_running_tinny_adds(machine):
    python, package = machine.folder / "venv/bin/python", Path(tinny.__file__).parent
    machine.host(sys.executable, "-m", "venv", "--without-pip", python.parent.parent)

    def install(version):
        """`__init__.py` is the same in each."""
        about = f"tinny-{version}.dist-info"
        with zipfile.ZipFile(wheel := machine.folder / f"tinny-{version}-py3-none-any.whl", "w") as files:
            for path in (package / "__init__.py", *package.glob("base/*.py")):
                files.write(path, path.relative_to(package.parent))
            files.writestr("tinny/base/sample.py", f"VALUE = {version}")
            files.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: tinny\nVersion: {version}\n")
            files.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            files.writestr(f"{about}/RECORD", "")
        pip = (sys.executable, "-m", "pip", "--disable-pip-version-check", "--python", python)
        machine.host(*pip, "install", "--no-index", wheel)

    install(1)
    running = machine.start([python, "-c", ASK], stderr=subprocess.STDOUT)
    running.stdout.readline()
    assert machine.host(python, "-c", ASK).stdout == "\n1\n"
    install(2)
    assert running.communicate("\n")[0] == "1\n"
    assert machine.host(python, "-c", ASK).stdout == "\n2\n"
