"""The site's certificate authority."""

import hashlib
import ipaddress
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from roomseer_deploy.site.keys import TlsKey, new_key

VALID_FROM = datetime(1970, 1, 1, tzinfo=timezone.utc)
"""A Pi has no clock of its own, and may boot at any date in the past."""
LIFETIME, AUTHORITY_LIFETIME = timedelta(days=3653), timedelta(days=36525)


@dataclass(frozen=True)
class Authority:
    """The key and certificate that issue and revoke those of the broker and the devices."""

    key: TlsKey
    certificate: x509.Certificate

    @classmethod
    def create(cls, site_name: str) -> "Authority":
        key = new_key()
        name = _name(f"roomseer authority of {site_name}"[:64])
        builder = _draft(name, name, key, x509.random_serial_number(), AUTHORITY_LIFETIME, is_authority=True)
        return cls(key, builder.sign(key, hashes.SHA256()))

    def certify_device(self, name: str, key: TlsKey, serial: str | None = None) -> bytes:
        """A certificate for client use only, so that a stolen device cannot pose as the broker."""
        return self._certify(name, key, int(serial or serial_of(key), 16), ExtendedKeyUsageOID.CLIENT_AUTH)

    def certify_broker(self, hosts: Collection[str], key: TlsKey) -> bytes:
        names = [host_entry(host) for host in hosts]
        serial = x509.random_serial_number()
        return self._certify("roomseer broker", key, serial, ExtendedKeyUsageOID.SERVER_AUTH, names)

    def revocation_list(self, serials: Collection[int]) -> bytes:
        """The signed list of revoked certificates, in PEM.

        It lasts as long as the authority, since a broker whose list has expired refuses everyone.
        """
        updated = VALID_FROM + timedelta(seconds=len(serials))  # of two lists, OpenSSL takes the later
        builder = (
            x509.CertificateRevocationListBuilder()
            .issuer_name(self.certificate.subject)
            .last_update(updated)
            .next_update(self.certificate.not_valid_after_utc)
            .add_extension(x509.CRLNumber(len(serials)), critical=False)
            .add_extension(self._identifier, critical=False)
        )
        for serial in sorted(serials):
            entry = x509.RevokedCertificateBuilder().serial_number(serial).revocation_date(VALID_FROM)
            builder = builder.add_revoked_certificate(entry.build())
        return builder.sign(self.key, hashes.SHA256()).public_bytes(Encoding.PEM)

    @property
    def _identifier(self) -> x509.AuthorityKeyIdentifier:
        return x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.public_key())

    def _certify(
        self,
        name: str,
        key: TlsKey,
        serial: int,
        purpose: x509.ObjectIdentifier,
        hosts: Sequence[x509.GeneralName] = (),
    ) -> bytes:
        builder = (
            _draft(_name(name), self.certificate.subject, key, serial, LIFETIME, is_authority=False)
            .add_extension(self._identifier, critical=False)
            .add_extension(x509.ExtendedKeyUsage([purpose]), critical=False)
        )
        if hosts:
            builder = builder.add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        return builder.sign(self.key, hashes.SHA256()).public_bytes(Encoding.PEM)


def serial_of(key: TlsKey) -> str:
    """The serial number of every certificate for a device's key.

    All of a device key's certificates share it, so that revoking covers those renewed on any machine.
    """
    public = key.public_key().public_bytes(Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    return hashlib.sha256(public).hexdigest()[:32]


def host_entry(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host.partition("%")[0]))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _draft(
    subject: x509.Name, issuer: x509.Name, key: TlsKey, serial: int, lifetime: timedelta, is_authority: bool
) -> x509.CertificateBuilder:
    usage = x509.KeyUsage(
        digital_signature=not is_authority,
        key_cert_sign=is_authority,
        crl_sign=is_authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer)
        .public_key(key.public_key())
        .serial_number(serial)
        .not_valid_before(VALID_FROM)
        .not_valid_after(datetime.now(timezone.utc) + lifetime)
        .add_extension(x509.BasicConstraints(is_authority, 0 if is_authority else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )
