"""The gate's CA, and the folder of certificates that boxes get."""

import ssl
import sys
from pathlib import Path

from support.servers import Authority
from tinny.gate.trust import trust_folder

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
    assert not any("PRIVATE" in path.read_text() for path in folder.iterdir())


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
