"""A certificate authority for one test."""

import ipaddress
from datetime import datetime, timedelta, timezone

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


class Authority:
    def __init__(self, folder, name="authority"):
        self._folder = folder
        self._name = name
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.certificate = self._sign(name, self._key, (-30, 30), x509.BasicConstraints(True, None))

    def issue(self, name, valid_days=(-1, 1), host="127.0.0.1", passphrase=None):
        """The paths of a certificate and its key. `valid_days` count from now."""
        key, key_path = ec.generate_private_key(ec.SECP256R1()), self._folder / f"{name}.key"
        lock = (
            serialization.BestAvailableEncryption(passphrase) if passphrase else serialization.NoEncryption()
        )
        key_path.write_bytes(
            key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock)
        )
        owner = x509.IPAddress(ipaddress.ip_address(host)) if host[0].isdigit() else x509.DNSName(host)
        return self._sign(name, key, valid_days, x509.SubjectAlternativeName([owner])), key_path

    def _sign(self, name, key, valid_days, extension):
        start, end = (datetime.now(timezone.utc) + timedelta(days) for days in valid_days)
        certificate = (
            x509.CertificateBuilder()
            .issuer_name(x509.Name.from_rfc4514_string(f"CN={self._name}"))
            .subject_name(x509.Name.from_rfc4514_string(f"CN={name}"))
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(start)
            .not_valid_after(end)
            .add_extension(extension, critical=False)
            .sign(self._key, hashes.SHA256())
        )
        path = self._folder / f"{name}.crt"
        path.write_bytes(certificate.public_bytes(serialization.Encoding.PEM))
        return path
