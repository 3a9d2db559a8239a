"""A program that prints a new key and certificate: a CA's, or given `CA_FILE HOST`, that host's."""

from __future__ import annotations

import sys
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

# A box's clock can be far behind, as in a virtual machine after the laptop slept.
_BACKDATED = timedelta(days=30)
_USAGES = (
    "digital_signature content_commitment key_encipherment data_encipherment key_agreement key_cert_sign crl_sign "
    "encipher_only decipher_only"
).split()


def _begin(key: ec.EllipticCurvePrivateKey, name: x509.Name, days: int, *usages: str) -> x509.CertificateBuilder:
    now, is_ca = datetime.now(UTC), "key_cert_sign" in usages
    return (
        x509.CertificateBuilder()
        .subject_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _BACKDATED)
        .not_valid_after(now + timedelta(days=days))
        .add_extension(x509.BasicConstraints(ca=is_ca, path_length=0 if is_ca else None), critical=True)
        .add_extension(x509.KeyUsage(**{usage: usage in usages for usage in _USAGES}), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _named(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _authority(key: ec.EllipticCurvePrivateKey) -> x509.Certificate:
    name = _named(f"tinny gate {x509.random_serial_number() % 16**8:08x}")
    return _begin(key, name, 20 * 365, "key_cert_sign", "crl_sign").issuer_name(name).sign(key, hashes.SHA256())


def _leaf(key: ec.EllipticCurvePrivateKey, authority_file: str, host: str) -> x509.Certificate:
    with open(authority_file, "rb") as file:
        pem = file.read()
    signer = serialization.load_pem_private_key(pem, None)
    assert isinstance(signer, ec.EllipticCurvePrivateKey)
    hosts = (host, "127.0.0.1", "::1") if host == "localhost" else (host,)
    return (
        _begin(key, _named(host[-64:]), 90, "digital_signature")
        .issuer_name(x509.load_pem_x509_certificate(pem).subject)
        .add_extension(x509.SubjectAlternativeName(map(_alternative_name, hosts)), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
        .sign(signer, hashes.SHA256())
    )


def main() -> None:
    key, pem = ec.generate_private_key(ec.SECP256R1()), serialization.Encoding.PEM
    certificate = _leaf(key, *sys.argv[1:]) if sys.argv[1:] else _authority(key)
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    sys.stdout.buffer.write(private + certificate.public_bytes(pem))


if __name__ == "__main__":
    main()
