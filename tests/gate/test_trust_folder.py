"""The gate's CA, and the folder of certificates that boxes get."""

import ssl
import sys
from pathlib import Path

import pytest

from support.servers import Authority
from tinny.gate.trust import trust_folder
from tinny.host.writable import note_writable

PRINT_CA = "from tinny.gate.trust import trust_folder; print(open(trust_folder() + '/ca.pem').read())"


def test_many_first_starts_at_once_agree_on_one_private_ca(machine):
    starts = [machine.start([sys.executable, "-c", PRINT_CA]) for _ in range(50)]
    (certificate,) = {start.stdout.read() for start in starts}
    assert certificate.count("BEGIN") == certificate.count("BEGIN CERTIFICATE") == 1
    (key,) = machine.home.rglob("authority.pem")
    assert key.stat().st_mode & 0o077 == 0


def test_the_bundle_takes_only_sound_certificates_from_a_users_file(here, monkeypatch, tmp_path):
    authority = Authority(tmp_path)
    damaged = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
    text = "\ufeff" + (authority.file.read_text() + damaged + authority.issue("a.test").read_text())
    monkeypatch.setenv("SSL_CERT_FILE", str(here.write(tmp_path / "mine.pem", text.replace("\n", "\r\n"))))
    folder = Path(trust_folder())
    for name in ("bundle.pem", "extra.pem"):
        assert authority.file.read_text() in (folder / name).read_text()
        assert (folder / "ca.pem").read_text() in (folder / name).read_text()
        ssl.create_default_context(cafile=folder / name)
    assert not any(b"PRIVATE" in path.read_bytes() for path in folder.iterdir())


def test_a_changed_ca_file_or_a_cleared_cache_is_noticed(here, monkeypatch, tmp_path):
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(tmp_path / "test-ca.pem"))
    for _ in range(2):
        certificate = Authority(tmp_path).file.read_text()
        Path(trust_folder(), "bundle.pem").unlink()
        assert certificate in Path(trust_folder(), "bundle.pem").read_text()


def test_minting_imports_nothing_from_the_project(machine):
    machine.write("cryptography.py", "open('ran', 'w')")
    machine.host(sys.executable, "-Ic", PRINT_CA, env={"PYTHONPATH": str(machine.project)})
    assert [path.name for path in machine.project.iterdir()] == ["cryptography.py"]


@pytest.mark.parametrize(
    ("file", "setting"),
    [
        (".config/pip/pip.conf", "[global]\ncert = {}\n"),
        (".npmrc", "cafile={}\n"),
        (".cargo/config.toml", '[http]\ncainfo = "{}"\n'),
        (".condarc", "ssl_verify: {}\n"),
    ],
)
def test_a_ca_that_only_a_package_managers_settings_name_is_trusted(here, tmp_path, file, setting):
    authority = Authority(tmp_path)
    assert authority.file.read_text() not in Path(trust_folder(), "bundle.pem").read_text()
    here.write(here.home / file, setting.format(authority.file))
    for name in ("bundle.pem", "extra.pem", "host.pem"):
        assert authority.file.read_text() in Path(trust_folder(), name).read_text()


def test_a_link_from_a_ca_folder_into_a_project_is_not_trusted(here, monkeypatch, tmp_path):
    authority = Authority(here.project)
    (folder := tmp_path / "certs").mkdir()
    (folder / "0123abcd.0").symlink_to(authority.file)
    monkeypatch.setenv("SSL_CERT_DIR", str(folder))
    note_writable(str(here.project))
    assert authority.file.read_text() not in Path(trust_folder(), "host.pem").read_text()
