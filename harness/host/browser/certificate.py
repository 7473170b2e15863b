"""What the proxy shows the browser. It proves nothing, and need not: the proxy itself verifies each real site."""

import ssl
from datetime import UTC, datetime, timedelta
from functools import cache

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from harness.host import linux


def self_signed(host: str) -> bytes:
    """Return a new key and its certificate, as PEM."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, host)])
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(), now - timedelta(days=1), now + timedelta(days=30)
    )
    certificate = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return private + certificate.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM)


@cache
def server_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with open(linux.memory_file(), "wb", buffering=0) as file:
        file.write(self_signed("proxy.invalid"))
        context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
    return context
