"""From a recipe and the host's settings to the text of a build, with no engine."""

import base64
import os
import shlex
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tinny.backends.images.context import BUILD_FILE, context_of
from tinny.backends.images.settings import settings_of
from tinny.base.paths import package_path
from tinny.base.problem import Problem
from tinny.config.agent import NativeInstall, catalogue
from tinny.config.container_profile import PROFILES
from tinny.config.shipped_profiles import shipped_profiles
from tinny.config.yamlfile import Field, parse_yaml
from tinny.host.packages import Packages
from tinny.plan.image import Image, image_of
from tinny.plan.image_box import with_musl_needs

SYSTEM = Path(package_path("backends", "images", "scripts", "system.sh")).read_text()
PIECES = ["'", '"', "\\", "\n", "\r", "$(exit 9)", "`exit 9`", "${X}", "#", ")", ";", "<<EOF", "RUN x", " ", "é", "*"]
awkward = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


def profile(**fields):
    return PROFILES.parse("x", Field({"description": "x", "user": "dev", **fields}, "test"))


def run_step(image, step, before, path=os.defpath):
    """The step's script on this machine's shell. `before` stands in for whatever would change the machine."""
    script = before + "\n" + context_of(image, {})[step].partition("\n")[2]
    return subprocess.run(["/bin/sh", "-ec", script], env={"PATH": path}, capture_output=True, check=True).stdout


@settings(max_examples=60)
@given(value=awkward, package=awkward, word=awkward)
def test_no_value_leaves_its_place(value, package, word):
    command = f'printf "%s\\0" "$ODD" {shlex.quote(word)} # {word.replace(chr(10), "")}'
    image = Image("debian", "apt", "dev", (package,), (word,), (command,), (command,), (("ODD", value),))
    plain = Image("debian", "apt", "dev", ("a",), ("a",), ("a",), ("a",))
    assert context_of(image, {})[BUILD_FILE] == context_of(plain, {})[BUILD_FILE]
    quiet = "use_manager() { :; }; want() { :; }; add_user() { :; }; give_home() { :; }"
    installs = 'install_packages() { printf "%s\\0" "$ODD" "$@"; }'
    assert run_step(image, "packages", f"{quiet}; {installs}").decode() == f"{value}\0{package}\0"
    assert run_step(image, "post_setup", quiet).decode() == f"+ {command}\n{value}\0{word}\0"


@pytest.mark.parametrize(
    ("base", "programs", "calls"),
    [
        ("alpine:3", "apk sshd find", ["apk add --no-cache jq python3 git"]),
        ("fedora:42", "dnf sshd find python3", ["dnf install -y * jq git-core", "dnf clean all"]),
        (
            "redhat/ubi9-minimal",
            "microdnf sshd git python3",
            ["microdnf install -y * jq findutils", "microdnf clean all"],
        ),
    ],
)
def test_each_package_manager_is_asked_for_the_packages_and_what_the_base_lacks(base, programs, calls):
    has = f'command() {{ case " {programs} " in *" $2 "*) ;; *) return 1 ;; esac; }}'
    tools = "; ".join(f'{tool}() {{ echo {tool} "$@"; }}' for tool in ("apk", "dnf", "microdnf"))
    before = f"{SYSTEM}\n{has}; {tools}; add_user() {{ :; }}; give_home() {{ :; }}; rm() {{ :; }}"
    said = run_step(image_of(profile(base_image=base, packages=["jq"])), "packages", before).decode()
    assert said.replace("--setopt=install_weak_deps=0 --setopt=sslcacert=", "*").splitlines() == calls


def test_a_base_whose_name_tells_nothing_needs_its_package_manager_named():
    with pytest.raises(Problem, match=r"rhel:9 does not tell.*package_manager: apt"):
        context_of(image_of(profile(base_image="rhel:9")), {})


def test_an_agents_musl_needs_count_on_alpine_only():
    native = NativeInstall("", "", (), "", ("libgcc",), (("A", "agent"), ("B", "agent")))
    agents = [catalogue().agents["pi"].replace(native=native)]
    alpine = image_of(with_musl_needs(profile(base_image="alpine", env={"B": "own"}), agents))
    assert (alpine.packages, dict(alpine.env)) == (("libgcc",), {"A": "agent", "B": "own"})
    assert with_musl_needs(debian := profile(base_image="debian"), agents) == debian


def test_every_shipped_profile_makes_scripts_that_a_shell_can_read():
    for name, text in shipped_profiles().items():
        files = context_of(image_of(PROFILES.parse(name, parse_yaml(text, name))), {})
        del files[BUILD_FILE]
        subprocess.run(["/bin/sh", "-n"], input="\n".join(files.values()), text=True, check=True)


def test_a_mirrors_password_is_put_back_in_each_spelling():
    mark, password = "tinny-placeholder-" + "0" * 24, "pass/word@of-mine"

    def encoded(text):
        return base64.b64encode(text.encode()).decode()

    npmrc = "registry=http://me:{}@mirror.test/\n//a.test/:_authToken={}\n//b.test/:_auth={}\n"
    packages = Packages(files=((".npmrc", npmrc.format(mark, mark, encoded(f"me:{mark}"))),))
    found = settings_of({"HTTPS_PROXY": "http://me:abc@proxy.test"}, packages, {mark: password}, {})
    real = npmrc.format("pass%2Fword%40of-mine", password, encoded(f"me:{password}"))
    assert real in shlex.split(found.code)
    assert found.hide(real) == npmrc.format("***", "***", "***")
    assert found.hide(f"abc {found.proxies['https_proxy']}") == "abc http://me:***@proxy.test"


def test_only_the_distributions_own_archive_counts_as_its_mirror():
    sources = (
        "deb [signed-by=/usr/share/keyrings/vendor.gpg] http://vendor.test/apt bookworm main\n"
        "deb http://mirror.test/security bookworm-security main\ndeb http://mirror.test/linux bookworm main\n"
    )
    host = {"ID": "debian", "VERSION_CODENAME": "bookworm"}
    code = settings_of({}, Packages(apt=(("/etc/apt/sources.list", sources),)), {}, host).code
    assert "export TINNY_APT_MIRROR=http://mirror.test/linux" in code.splitlines()
