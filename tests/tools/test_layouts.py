"""What is on PATH works in a box, and what lies beside it is not there."""

import shutil
import socket
import sys
from pathlib import Path

import pytest

from support.machine import need

LOGIN = "https://me:planted-secret@mirror.test/"


def test_prefix_brings_its_libraries_and_data_only(host):
    host.script("apps/hello/bin/hello", 'cat "$(dirname "$0")/../share/greeting"')
    host.machine.write(host.home / "apps/hello/share/greeting", "hi\n")
    host.plant("apps/hello/data/db", "apps/hello/etc/hello.conf", "apps/hello/bin/.env", "apps/notes")
    host.plant("apps/hello/bin/settings", content="export API_TOKEN=planted-secret")
    host.on_path("apps/hello/bin")
    assert host.box("hello; ! touch $(command -v hello) 2>/dev/null") == "hi\n"


def test_credentials_in_an_installs_packages_are_covered(host):
    host.script("apps/node/bin/tool")
    packages = ("node_modules/a/.env", "node_modules/@firm/b/.npmrc", "python3.11/site-packages/c/.git/config")
    host.plant(*(f"apps/node/lib/{path}" for path in packages), content=f"url = {LOGIN}")
    harmless = host.machine.write(host.home / "apps/node/lib/node_modules/d/.npmrc", "fund=false\n")
    host.on_path("apps/node/bin")
    assert host.box(f"tool; cat {harmless}") == "works\nfund=false\n"


def test_links_and_interpreters_are_followed_out_of_local_bin(host):
    host.script(".local/share/agent/versions/2.1.0", "echo agent")
    host.link(".local/bin/agent", ".local/share/agent/versions/2.1.0")
    host.script("bin/report", "import sys; print(sys.prefix)", host.venv("envs/report", "--copies") / "bin/python")
    host.script("bin/wrapper", f'exec "{host.script("with space/real", "echo wrapped")}" "$@"')
    host.plant(".local/share/agent/login", ".local/share/other/data", ".config/x/y", "notes", "with space/notes")
    host.on_path(".local/bin", "bin")
    assert host.box("agent; report; wrapper") == f"agent\n{host.home}/envs/report\nwrapped\n"


def test_unpacked_archive_comes_whole(host):
    host.script("Downloads/zag-0.13/zag", 'cat "$(dirname "$(readlink -f "$0")")/std"')
    host.machine.write(host.home / "Downloads/zag-0.13/std", "std\n")
    host.link("bin/zag", "Downloads/zag-0.13/zag")
    host.plant("Downloads/statement", "Downloads/zag-0.13/auth.json")
    host.on_path("bin")
    assert host.box("zag") == "std\n"


@pytest.mark.parametrize("folder", ["", "/", "..", "dev", ".local", ".local/share", ".config", ".ssh", ".local/state"])
def test_broad_folder_on_path_is_not_exposed(host, folder):
    host.plant("notes", "dev/other/code", ".local/share/x/y", ".config/x/y", ".ssh/config", ".local/state/tinny/x")
    host.on_path(folder)
    assert host.box("echo fine") == "fine\n"


def test_other_projects_give_their_programs_only(host):
    for name in ("one", "two", "three", "four", "five"):
        host.plant(*(f"dev/{name}/{path}" for path in (".git/config", "lib/code", "share/data", "main.py")))
    host.script("dev/one/bin/one", "echo 1")
    host.script("dev/two/.venv/bin/two", "print(2)", host.venv("dev/two/.venv") / "bin/python")
    host.link("bin/three", host.script("dev/three/bin/three", "echo 3"))
    host.plant("dev/three/bin/sibling")
    host.script("dev/four/four", "echo 4")
    host.script("dev/five/bin/five", "print(5)", host.venv("dev/five") / "bin/python")
    (host.home / "dev/five/lib/code").unlink()
    (host.home / "dev/five/share/data").unlink()
    host.on_path("dev/one/bin", "dev/two/.venv/bin", "bin", "dev/four", "dev/five/bin")
    assert host.box("one; two; three; four; five").split() == list("12345")


def test_project_folders_stay_on_path_and_their_links_mount_nothing(host):
    host.script("private/bin/tool", "echo planted-secret")
    host.link("dev/app/bin/tool", "private/bin/tool")
    host.link("dev/app/linked", "private/bin")
    host.script("dev/app/bin/own", "", host.home / "private/bin/tool")
    host.on_path("dev/app/bin", "dev/app/linked", "dev/app/later")
    host.machine.env |= {
        "VIRTUAL_ENV": f"{host.home}/dev/app/linked/..",
        "LD_LIBRARY_PATH": f"{host.home}/dev/app/linked",
    }
    assert host.box("mkdir later; ln -s /bin/echo later/say; say hi") == "hi\n"


def test_what_an_earlier_box_could_write_mounts_nothing(host):
    host.script("private/bin/tool", "echo planted-secret")
    other = host.script("dev/other/bin/ok").parents[1]
    host.on_path("dev/other/bin")
    assert host.box("ok") == "works\n"
    host.machine.box(f"ln -s {host.home}/private/bin/tool bin/tool", cwd=other)
    assert host.box("command -v ok || echo absent") == "absent\n"
    assert f"{other}/bin is on PATH but not in the box" in host.machine.box("true").stderr
    assert host.box("ok", "--mount", f"{other}/bin") == "works\n"


def test_folder_that_was_a_project_is_not_mounted_as_a_tool(host):
    host.script("bin/tool")
    host.plant("bin/.env")
    host.on_path("bin")
    assert host.machine.box("tool", cwd=host.home / "bin").stdout == "works\n"
    assert host.box("command -v tool || echo absent") == "absent\n"


def test_new_tool_and_new_credential_are_noticed(host):
    host.script("bin/first")
    host.on_path("bin")
    for _ in range(2):
        assert host.box("first") == "works\n"
    host.link("bin/second", host.script("elsewhere/second"))
    host.plant("bin/credentials")
    assert host.box("second") == "works\n"


def test_link_that_is_mended_or_turned_is_noticed(host):
    host.link("bin/tool", "current/tool")
    host.on_path("bin")
    for _ in range(2):
        assert host.box("tool || echo broken") == "broken\n"
    for version in ("1", "2"):
        host.script(f"tool-{version}/tool", f"echo {version}")
        (host.home / "current").unlink(missing_ok=True)
        host.link("current", f"tool-{version}")
        assert host.box("tool") == host.box("tool") == f"{version}\n"


def test_linked_and_looping_folders_on_path(host):
    host.script("disk/tools/v1/bin/tool")
    host.link("current", "disk/tools/v1")
    host.link("loop", "loop")
    host.on_path("loop", "missing", "current/bin")
    host.machine.env["PATH"] = "~/current/bin::relative:" + host.machine.env["PATH"]
    assert host.box("command -v tool; tool") == f"{host.home}/current/bin/tool\nworks\n"


def test_host_socket_among_tools_cannot_be_reached(host):
    host.script("p/bin/tool")
    host.on_path("p/bin")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(host.home / "p/bin/s"))
        server.listen()
        assert host.box(f"tool; test -S {host.home}/p/bin/s || echo covered") == "works\ncovered\n"


MANAGERS = {
    "pyenv": (".pyenv/shims", "$PYENV_ROOT/versions/3", ".pyenv/versions/3", [".pyenv/versions/3/pip.conf"]),
    "rbenv": (".rbenv/shims", "$RBENV_ROOT/versions/3", ".rbenv/versions/3", [".gem/credentials"]),
    "asdf": (".asdf/shims", "$ASDF_DATA_DIR/installs/n/1", ".asdf/installs/n/1", [".asdf/installs/n/1/etc/npmrc"]),
    "volta": (".volta/bin", "$VOLTA_HOME/tools/image/node/1", ".volta/tools/image/node/1", [".volta/log/error"]),
    "rustup": (".cargo/bin", "$RUSTUP_HOME/toolchains/t", ".rustup/toolchains/t", [".cargo/config.toml"]),
    "nvm": (".nvm/versions/node/v1/bin", None, ".nvm/versions/node/v2", [".nvm/versions/node/v1/etc/npmrc"]),
    "bun": (".bun/bin", None, ".bun/install/global/x", [".bun/install/cache/private"]),
    "pnpm": (".local/share/pnpm", None, ".local/share/pnpm/global/5", [".local/share/pnpm/store/v10/files/00"]),
    "sdkman": (".sdkman/candidates/j/1/bin", None, ".sdkman/candidates/k/1", [".sdkman/etc/config"]),
    "brew": (".linuxbrew/bin", None, ".linuxbrew/Cellar/x/1", [".linuxbrew/var/db", ".linuxbrew/etc/npmrc"]),
}


@pytest.mark.parametrize(("shims", "spelled", "install", "private"), MANAGERS.values(), ids=MANAGERS)
def test_shim_finds_its_install(host, shims, spelled, install, private):
    host.script(f"{install}/bin/tool")
    host.script(f"{shims}/tool", f'at="{spelled or host.home / install}"; "$at/bin/tool"')
    host.plant(*private)
    host.on_path(shims)
    assert host.box("tool") == "works\n"


def test_versions_chosen_outside_the_project_hold(host):
    host.script(".local/share/mise/shims/tool")
    host.machine.write(host.home / "dev/.tool-versions", "node 20\n")
    host.machine.write(host.home / ".tool-versions", "go 1\n")
    config = (
        '\ufeff[env]\r\nKEY = "planted-secret"\r\n[tools]\r\nnode = { version = "22", token = "planted-secret" }\r\n'
    )
    host.plant(".config/mise/config.toml", content=config)
    host.on_path(".local/share/mise/shims")
    seen = host.box("cat ../.tool-versions ~/.tool-versions ~/.config/mise/conf.d/*")
    assert seen == 'node 20\ngo 1\n[tools]\n"node" = "22"\n'


def test_conda_comes_whole_without_its_channels_logins(host):
    host.script(
        "forge/condabin/conda", f"{host.home}/forge/envs/a/opt/tool; test -f {host.home}/forge/conda-meta/history"
    )
    host.script("forge/envs/a/opt/tool")
    host.plant("forge/.condarc", "forge/pkgs/urls.txt", "forge/envs/a/conda-meta/state")
    host.plant("forge/conda-meta/history", content=f"# cmd: conda install -c {LOGIN}")
    host.on_path("forge/condabin")
    assert host.box("conda") == "works\n"


def test_maven_gets_blank_settings_for_those_with_a_password(host):
    host.script("maven/bin/mvn", f"cat {host.home}/maven/conf/settings.xml")
    host.machine.write(host.home / "maven/bin/m2.conf", "")
    host.plant("maven/conf/settings.xml", content="<settings><password>planted-secret</password></settings>")
    host.on_path("maven/bin")
    assert host.box("mvn") == "<settings/>\n"


def test_npm_prefix_works_and_the_box_installs_into_its_own(host):
    node = Path(need("node")).parent
    host.on_path(".npm-global/bin", node)
    for name in ("outer", "inner"):
        host.machine.write(f"{name}/package.json", f'{{"name": "{name}", "version": "1.0.0", "bin": "cli.js"}}')
        host.machine.write(f"{name}/cli.js", "#!/usr/bin/env node\nconsole.log(require('./package.json').name)")
    install = "npm install -g --silent --offline --install-links"
    host.machine.host(*install.split(), "--prefix", host.home / ".npm-global", "./outer")
    host.plant(".npm-global/etc/npmrc", ".npmrc", content="//mirror.test/:_authToken=planted-secret")
    assert host.box(f"outer; {install} ./inner; inner; command -v inner").endswith(
        "inner\n/home/tinny/.local/bin/inner\n"
    )


def test_uv_tools_work_and_the_box_installs_its_own(host):
    host.uv()
    install = f"uv tool install -q --offline --python {host.python}"
    host.machine.host(*install.split(), host.wheel("outer"))
    host.plant(".local/share/uv/credentials/credentials.toml", ".config/uv/notes")
    assert host.box(f"outer; {install} {host.wheel('inner')}; inner") == "outer works\ninner works\n"
    assert not (host.home / ".local/bin/inner").exists()


def test_uv_run_and_caches_work_and_leave_the_hosts_cache_alone(host):
    host.uv()
    host.machine.write("script.py", "print('ran')")
    run = f"uv run --offline --python {host.python} script.py"
    host.machine.host(*run.split())

    def cache():
        return {path: path.lstat().st_mtime_ns for path in (host.home / ".cache/uv").rglob("*")}

    before = cache()
    assert host.box(f"mkdir -p ~/.cache; echo x > ~/.cache/file; {run}") == "ran\n"
    assert before and cache() == before
    assert host.box("cat ~/.cache/file") == "x\n"


def test_projects_venv_finds_a_python_of_uv_that_is_not_on_path(host):
    python = host.home / ".local/share/uv/python/cpython-3/bin/python3"
    python.parent.mkdir(parents=True)
    shutil.copy(host.python, python)
    (python.parents[1] / "lib").symlink_to(f"{sys.base_prefix}/lib")
    host.machine.host(python, "-m", "venv", "--without-pip", ".venv")
    assert host.box(".venv/bin/python -c 'print(1)'; readlink -f .venv/bin/python") == f"1\n{python}\n"


def test_user_site_works_and_pip_installs_into_the_boxes_home(host):
    import pip

    shutil.copytree(Path(pip.__file__).parent, host.machine.project / "pip")
    install = f"{host.python} -m pip install -q --no-index"
    host.machine.host(*install.split(), "--user", "--break-system-packages", host.wheel("outer"))
    host.on_path(".local/bin")
    seen = host.box(f"outer; {install} {host.wheel('inner')}; inner; command -v inner")
    assert seen == "outer works\ninner works\n/home/tinny/.local/bin/inner\n"


def test_compiler_and_library_folders_work(host):
    library = host.machine.write(host.home / "libs/lib/one.c", "int one(void) { return 1; }").with_name("libone.so")
    host.machine.host(need("cc"), "-shared", "-fPIC", "-o", library, library.with_name("one.c"))
    host.machine.write("main.c", '#include <stdio.h>\nint one(void); int main(void) { printf("%d", one()); }')
    host.plant("libs/notes", "dev/other/.git/config", "dev/other/src/code.py")
    folders = {"LD_LIBRARY_PATH": f"{library.parent}:{host.home}", "LIBRARY_PATH": str(library.parent)}
    host.machine.env |= {**folders, "CC": "cc", "PYTHONPATH": f"{host.home}/dev/other/src"}
    assert host.box("$CC main.c -lone && ./a.out") == "1"


def test_only_listed_variables_pass(host):
    given = {"PYTHONHASHSEED": "7", "PYTHON_API_KEY": "planted-secret", "GOFLAGS": f"-x={LOGIN}"}
    seen = host.box("env", env=given)
    assert "PYTHONHASHSEED=7\n" in seen and "planted-secret" not in seen


def test_users_terminal_description_works(host):
    source = host.machine.write("own.ti", "own-terminal|a test,\n\tcolors#77,\n")
    host.machine.host(need("tic"), "-o", host.home / ".terminfo", source)
    assert host.box("tput colors", env={"TERM": "own-terminal"}) == "77\n"


def test_tinny_runs_on_a_python_that_is_not_on_path(host):
    python = host.venv("odd/place", "--copies") / "bin/python"
    host.plant("odd/notes")
    (next(python.parents[1].glob("lib/*/site-packages")) / "all.pth").write_text("\n".join(sys.path))
    seen = host.machine.host(python, "-m", "tinny", "run", "--", "ls", host.home / "odd")
    assert seen.stdout == "place\n"
