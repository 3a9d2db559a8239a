"""What a box gets of the host's package settings."""

import base64
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tinny.base.problem import Problem
from tinny.config.package_formats import parse, render
from tinny.host.package_apt import apt_files
from tinny.host.package_keys import reveal_package
from tinny.host.package_settings import Reader, all_rules
from tinny.host.packages import PREFIXES, look_packages
from tinny.host.writable import note_writable

URL = "https://mirror.test/x"
LOGIN = "https://ann:s3cret@mirror.test/x"
MAVEN = f"""<settings xmlns="urn:x"><mirrors>
<mirror><id>firm</id><mirrorOf>*</mirrorOf><url>{URL}</url></mirror></mirrors>
<servers><server><id>firm</id><username>ann</username><password>s3cret</password></server>
<server><id>releases</id><password>unrelated</password></server></servers></settings>"""


def encoded(text):
    return base64.b64encode(text.encode()).decode()


PRIVATE_MIRRORS = {
    "pip": {".pip/pip.conf": f"[global]\nindex_url = {LOGIN}\nproxy = http://a:unrelated@proxy.test\n"},
    "pip variable": {"PIP_EXTRA_INDEX_URL": LOGIN},
    "pip token as user": {"PIP_INDEX_URL": "https://s3cret@mirror.test/x"},
    "netrc": {
        "PIP_INDEX_URL": URL,
        ".netrc": "machine mirror.test login a password s3cret\nmachine b password unrelated\n",
    },
    "uv": {
        ".config/uv/uv.toml": f'[[index]]\nname = "my-firm"\nurl = "{URL}"\n',
        "UV_INDEX_MY_FIRM_PASSWORD": "s3cret",
        "UV_PUBLISH_TOKEN": "unrelated",
    },
    "npm token": {".npmrc": f"//mirror.test/x/:_authToken=s3cret\nregistry={URL}\n//b.test/:_authToken=unrelated\n"},
    "npm login": {".npmrc": f'registry = "{URL}"\n_auth={encoded("ann:s3cret")}\n'},
    "npm password": {".npmrc": f"registry={URL}\n//mirror.test/x/:_password={encoded('s3cret')}\n"},
    "npm variable": {"npm_config_registry": URL, ".npmrc": "//mirror.test/x/:_authToken=${T}\n", "T": "s3cret"},
    "pnpm": {".config/pnpm/auth.ini": f"@firm:registry={URL}\n//mirror.test/x/:_authToken=s3cret\n"},
    "pnpm settings": {".config/pnpm/config.yaml": f"registry: {LOGIN}\nhttpsProxy: http://a:unrelated@proxy.test\n"},
    "yarn": {
        ".yarnrc.yml": "npmAuthToken: unrelated\n"
        f"npmScopes:\n  a:\n    npmRegistryServer: {URL}\n    npmAuthToken: s3cret\n"
    },
    "bun": {".bunfig.toml": f'[install]\nregistry = {{ url = "{URL}", token = "s3cret" }}\n'},
    "cargo": {
        ".cargo/config.toml": f'[registries.firm]\nindex = "sparse+{URL}"\n',
        ".cargo/credentials.toml": '[registry]\ntoken = "unrelated"\n[registries.firm]\ntoken = "s3cret"\n',
    },
    "go": {".config/go/env": f"GOPROXY={LOGIN},direct\n"},
    "conda": {".condarc": f"channels:\n  - {LOGIN}\n  - https://b.test/t/unrelated/c\n"},
    "gem": {".gemrc": f":sources:\n- {LOGIN}\n"},
    "maven": {".m2/settings.xml": MAVEN},
}


def as_windows_saves(text):
    return "\ufeff" + f"\n{text}\n".replace("\n", "\r\n")


@pytest.mark.parametrize("save", [str, as_windows_saves])
@pytest.mark.parametrize("case", PRIVATE_MIRRORS)
def test_a_private_mirror_is_carried_with_a_placeholder_and_other_credentials_stay_out(user, case, save):
    packages = look_packages(user({n: save(v) if n[0] == "." else v for n, v in PRIVATE_MIRRORS[case].items()}))
    (key,) = packages.keys
    assert (str(key.endpoint), reveal_package(key.source)) == ("mirror.test:443", "s3cret")
    assert URL in [index.url for index in packages.indexes]
    carried = repr((packages.files, packages.variables))
    assert "mirror.test/x" in carried
    assert any(
        form in carried for form in (key.placeholder, encoded(key.placeholder), encoded(f"ann:{key.placeholder}"))
    )
    assert not any(word in repr(packages) for word in ("s3cret", "unrelated", encoded("s3cret"), encoded("ann:s3cret")))


def test_pnpms_install_policy_is_carried_and_its_folders_are_not(user):
    settings = {
        ".config/pnpm/config.yaml": "minimumReleaseAge: 1440\nstoreDir: /x\n",
        "pnpm_config_ignore_scripts": "1",
    }
    packages = look_packages(user(settings))
    assert parse("yaml", dict(packages.files)[".config/pnpm/config.yaml"]) == {"minimumReleaseAge": 1440}
    assert ("pnpm_config_ignore_scripts", "1", "pnpm") in packages.variables


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("Application Support/pip/pip.conf", f"[global]\nindex-url = {URL}\n"),
        ("Application Support/go/env", f"GOPROXY={URL}\n"),
        ("Preferences/pnpm/auth.ini", f"registry={URL}\n"),
    ],
)
def test_a_mirror_is_found_where_a_mac_keeps_the_settings(user, file, content):
    packages = look_packages(user({f"./Library/{file}": content}))
    assert URL in [index.url for index in packages.indexes]


def test_a_token_for_the_public_registry_is_withheld_even_if_the_settings_name_that_registry(user, here):
    public = here.host("npm", "config", "get", "registry", "--globalconfig", "/dev/null").stdout.strip()
    npmrc = f"registry={public}\n@me:registry={public}\n{public.partition(':')[2]}:_authToken=s3cret\n"
    packages = look_packages(user({".npmrc": npmrc}))
    assert packages.keys == () and "_authToken" not in dict(packages.files)[".npmrc"]


def test_a_changed_password_counts_at_once_but_never_for_the_old_host(user):
    (key,) = look_packages(user({".pip/pip.conf": f"[global]\nindex-url = {LOGIN}\n"})).keys
    user({".pip/pip.conf": "[global]\nindex-url = https://ann:renewed@mirror.test/x\n"})
    assert reveal_package(key.source) == "renewed"
    user({".pip/pip.conf": "[global]\nindex-url = https://ann:another@other.test/x\n"})
    with pytest.raises(Problem, match="no longer"):
        reveal_package(key.source)


@pytest.mark.parametrize(
    "url", ["https://a.test/${MY_TOKEN}/", "https://a.test/?key=s3cret", "https://a:s3cret/b@a.test/"]
)
def test_an_address_with_a_credential_that_cannot_be_replaced_stays_out(user, url):
    packages = look_packages(user({".npmrc": f"registry={url}\n", "MY_TOKEN": "s3cret"}))
    assert "s3cret" not in repr(packages) and "`registry`" in packages.notices[0]


@pytest.mark.parametrize(
    ("path", "stays_out"),
    [
        ("/k3Xp9aQ2/", True),
        ("/aB3d-Ef9h_K2/", True),
        ("/token/sunshine/", True),
        ("/deploy_key/sunshine/", True),
        ("/Py311Wheels/", False),
        ("/cu121-Linux-x86_64/", False),
        ("/monkey/python3packages/", False),
    ],
)
def test_a_short_or_announced_token_in_a_path_stays_out_and_a_name_does_not(user, path, stays_out):
    packages = look_packages(user({"PIP_INDEX_URL": f"https://a.test{path}simple/"}))
    assert (path.split("/")[-2] not in repr(packages)) == stays_out


def test_a_token_in_an_apt_source_stays_out_and_a_snapshots_time_does_not(here):
    snapshot = "deb http://b.test/archive/20250101T000000Z stable main\n"
    here.write(here.folder / "apt/sources.list", f"deb https://a.test/aB3dE6gH9jK2mN5p/deb stable main\n{snapshot}")
    reader = Reader({}, {}, str)
    carried = apt_files(reader, f"{here.folder}/apt")["/etc/apt/sources.list"]
    (key,) = reader.findings.keys.values()
    assert carried == f"deb https://a.test/{key.placeholder}/deb stable main\n{snapshot}"
    assert reader.findings.values == {key.source: "aB3dE6gH9jK2mN5p"} and key.placeholder.startswith("tinny")


def test_a_broken_file_is_named_and_not_quoted(user):
    (notice,) = look_packages(user({".pip/pip.conf": f"index-url = {LOGIN}\n"})).notices
    assert ".pip/pip.conf" in notice and "s3cret" not in notice


def test_a_file_reached_through_a_folder_that_a_box_could_write_has_no_say(user, here):
    here.write(here.folder / "real", f"registry={URL}\n")
    (here.project / "step").symlink_to(here.folder / "real")
    (here.home / ".npmrc").symlink_to(here.project / "step")
    assert URL in repr(look_packages(os.environ))
    note_writable(str(here.project))
    assert URL not in repr(look_packages(os.environ))


def test_private_places_are_not_mounted(user, here):
    user({".ssh/id": "key", ".limits": f"--index-url {LOGIN}\n"})
    packages = look_packages(user({"PIP_FIND_LINKS": f"{here.home}/.ssh {here.home}", "PIP_CONSTRAINT": "~/.limits"}))
    assert str(here.home) not in repr((packages.mounts, packages.variables)) and len(packages.notices) == 3


def test_every_variable_that_the_rules_use_reaches_them():
    names = [rules[key] for rules in all_rules().values() for key in ("prefix", "instead") if key in rules]
    assert [name for name in names if not name.startswith(PREFIXES)] == ["GO"]  # whose variables are listed singly


words = st.text(st.characters(codec="utf-8", exclude_categories=["C"]), max_size=8)


@given(
    st.dictionaries(
        words,
        st.recursive(
            words | st.booleans(),
            lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, min_size=1, max_size=3),
            max_leaves=6,
        ),
        max_size=3,
    )
)
def test_written_toml_reads_back_the_same(tree):
    assert parse("toml", render("toml", tree)) == tree
