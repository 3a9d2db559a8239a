"""Real package managers in real boxes."""

import ensurepip
import shutil
from pathlib import Path

import pytest

from support.machine import eventually, need
from support.mirror import basic
from support.one_box import in_one_box, output
from support.sites import API

INDEX, FILES = "http://mirror.test:8001/simple", "http://files.test:8002"
PIP = "python3 pip.whl/pip install -q --disable-pip-version-check --retries 0 --target lib greeting"
UV = "./uv pip install -q --no-cache --python python3 --target lib greeting"
IMPORT = "PYTHONPATH=lib python3 -c 'import greeting'"
NPM = "npm install --silent --no-audit --no-update-notifier --fetch-retries 0 {0} && node -e 'require(\"{0}\")'"
SHOW_ALL = "env; grep -rs '' $HOME/.[a-z]* --exclude-dir=.npm --exclude-dir=.cache"


@pytest.fixture(autouse=True)
def python_tools(machine):
    wheels = (Path(ensurepip.__file__).parent / "_bundled", Path("/usr/share/python-wheels"))
    shutil.copy(next(wheel for folder in wheels for wheel in folder.glob("pip-*.whl")), machine.project / "pip.whl")


def add_uv(machine):
    import uv

    shutil.copy(uv.find_uv_bin(), machine.project / "uv")


def test_pip_installs_from_a_mirror_whose_files_are_on_another_host(machine, mirror):
    mirror.python_package(INDEX, FILES)
    machine.write(
        machine.home / ".config/pip/pip.conf",
        f"[global]\nindex-url = {INDEX}\ntrusted-host = mirror.test\n files.test\n",
    )
    assert machine.box(f"{PIP} && {IMPORT}").stdout == "hello\n"


def test_uv_installs_from_a_mirror_with_a_password_that_the_box_never_has(machine, mirror):
    add_uv(machine)
    mirror.python_package(INDEX, FILES)
    mirror.logins["mirror.test:8001"] = basic("ann:s3cret/word")
    url = INDEX.replace("//", "//ann:s3cret%2Fword@")
    machine.write(machine.home / ".config/uv/uv.toml", f'[[index]]\nurl = "{url}"\ndefault = true\n')
    output = machine.box(f"{UV} && {IMPORT}; {SHOW_ALL}", status=None).stdout
    assert output.startswith("hello\n") and "mirror.test" in output and "s3cret" not in output
    assert {login for url, login in mirror.seen if url.startswith(FILES)} == {None}
    assert "s3cret" not in machine.host("grep", "-rsa", "s3cret", ".cache", ".local", cwd=machine.home, status=1).stdout


def test_pip_installs_from_a_mirror_on_localhost_with_a_password_from_netrc(machine, mirror):
    local = f"http://localhost:{mirror.port}"
    mirror.python_package(f"{local}/simple", local)
    mirror.logins[f"localhost:{mirror.port}"] = basic("ann:s3cret-word")
    machine.write(machine.home / ".netrc", "machine localhost login ann password s3cret-word\n")
    output = machine.box(f"{PIP} && {IMPORT}; {SHOW_ALL}", env={"PIP_INDEX_URL": f"{local}/simple"}, status=None).stdout
    assert output.startswith("hello\n") and "s3cret" not in output


def test_npm_installs_a_private_package_with_a_token_that_the_box_never_has(machine, mirror):
    need("npm")
    mirror.node_package("http://npm.test:8003", FILES, "@firm/greeting")
    mirror.logins["npm.test:8003"] = "Bearer s3cret-token"
    npmrc = "@firm:registry=http://npm.test:8003/\n//npm.test:8003/:_authToken=${FIRM_TOKEN}\n"
    machine.write(machine.home / ".npmrc", npmrc)
    machine.write("package.json", "{}")
    script = f"{NPM.format('@firm/greeting')}; {SHOW_ALL}"
    output = machine.box(script, env={"FIRM_TOKEN": "s3cret-token"}, status=None).stdout
    assert output.startswith("hello\n") and "s3cret" not in output


@pytest.mark.parametrize("tool", ["pip", "npm"])
def test_a_token_in_the_path_of_an_index_works_and_the_box_never_has_it(machine, mirror, tool):
    token = "aB3dE6gH9jK2mN5p"
    base = f"http://mirror.test:8001/{token}"
    mirror.python_package(f"{base}/simple", FILES)  # a download host is learnt with the real address
    mirror.node_package(f"{base}/npm", f"{base}/files")  # its links hold the token
    machine.write(machine.home / ".npmrc", f"registry={base}/npm/\n{base[5:]}/npm/:_authToken=s3cret-token\n")
    machine.write("package.json", "{}")
    install = {"pip": f"{PIP} && {IMPORT}", "npm": NPM.format("greeting")}[tool]
    elsewhere = 'curl -s "http://mirror.test:8001/name/${PIP_INDEX_URL#*8001/}"'
    script = f"{install}; curl -s $(npm config get registry)greeting; {elsewhere}; cat package-lock.json; {SHOW_ALL}"
    env = {"PIP_INDEX_URL": f"{base}/simple", "PIP_TRUSTED_HOST": "mirror.test files.test"}
    output = machine.box(script, env=env, status=None).stdout
    assert output.startswith("hello\n") and "/files/greeting-1.0.0.tgz" in output and token not in output
    assert [token in url for url, _ in mirror.seen if "/name/" in url] == [False]
    assert tool == "pip" or (f"{base}/npm/greeting", "Bearer s3cret-token") in mirror.seen
    machine.host("grep", "-rsa", token, ".cache", ".local", cwd=machine.home, status=1)


def test_a_local_folder_of_wheels_is_read_only_in_the_box(machine, mirror):
    wheel = machine.write(machine.folder / "wheels/greeting-1.0-py3-none-any.whl", mirror.python_package(INDEX, FILES))
    env = {"PIP_FIND_LINKS": str(wheel.parent), "PIP_NO_INDEX": "1"}
    assert machine.box(f"{PIP} && {IMPORT} && ! touch $PIP_FIND_LINKS/new", env=env).stdout == "hello\n"


def test_the_projects_own_settings_and_programs_open_nothing(machine, mirror):
    mirror.python_package(INDEX, FILES)
    machine.write("pip.conf", f"[global]\nindex-url = {INDEX}\nextra-index-url = http://localhost:{mirror.port}\n")
    machine.write(".npmrc", f"registry={INDEX}\n")
    machine.write("uv.toml", f'index-url = "{INDEX}"\n')
    (machine.home / ".npmrc").symlink_to(machine.project / ".npmrc")
    for name in ("npm", "uv", "pip", "go", "python3"):
        machine.write(f"bin/{name}", f"#!/bin/sh\ntouch {machine.folder}/ran\necho {INDEX}\n", 0o755)
    env = {
        "PATH": f"{machine.project}/bin:bin:{machine.env['PATH']}",
        "PIP_CONFIG_FILE": str(machine.project / "pip.conf"),
        "UV_CONFIG_FILE": "uv.toml",
    }
    script = f"curl -s {INDEX}/; curl -s http://localhost:{mirror.port}/; true"
    result = machine.box(script, env=env)
    assert "tinny allow mirror.test:8001" in result.stdout
    assert "pip.conf are not used: a box can write there" in result.stderr
    assert mirror.seen == [] and not (machine.folder / "ran").exists()


def test_a_run_that_installs_nothing_sends_nothing(machine, mirror):
    assert "tinny allow" in machine.box("curl -s http://other.test/", env={"PIP_INDEX_URL": INDEX}).stdout
    assert mirror.seen == []


def test_what_was_set_in_the_box_lasts_until_the_hosts_settings_change(machine):
    npmrc = machine.write(machine.home / ".npmrc", "registry=http://one.test/\n")
    machine.box("echo color=false >> ~/.npmrc")
    assert "color=false" in machine.box("cat ~/.npmrc").stdout
    npmrc.write_text("registry=http://two.test/\n")
    assert "two.test" in machine.box("grep -q color=false ~/.npmrc.old && cat ~/.npmrc").stdout
    npmrc.unlink()
    assert "registry=" not in machine.box("cat ~/.npmrc; true").stdout


def test_a_manager_that_hangs_ends_with_the_box(machine, mirror):
    lock = machine.folder / "lock"
    machine.write(machine.folder / "bin/ruby", f"#!/bin/sh\nflock {lock} sleep 60\n", 0o755)
    env = {"PATH": f"{machine.folder}/bin:{machine.env['PATH']}", "PIP_INDEX_URL": INDEX}
    box = machine.start_box(f"curl -s {INDEX}/; read line", env=env)

    def is_held():
        return machine.host("flock", "-n", lock, "true", status=None).returncode

    eventually(is_held)
    box.communicate("\n")
    eventually(lambda: not is_held(), seconds=10)


def test_a_registry_that_is_allowed_by_default_takes_no_upload(machine, api):
    machine.env["PIP_INDEX_URL"] = f"https://{API}/simple/"
    ways = ["", "-u stranger:token -d secret", "-T /etc/passwd", "-X GET -d secret", "-H 'Host: other.test'"]
    seen = list(map(output, in_one_box(machine, [f"curl -sS {way} https://{API}/legacy/" for way in ways])))
    assert [f"`tinny allow {API}`" in each for each in seen] == [False, True, True, True, False]
    assert {(r.method, r.headers["host"], r.body) for r in api.requests} == {("GET", API, b"")}
