"""What a sandbox that has the network needs of the host: a way to find names, and whom to trust.

The package managers' own settings, such as /etc/pip.conf, stay out, since they may hold a token.
"""

import os

FILES = (
    *("/etc/resolv.conf", "/etc/hosts"),
    *("/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem", "/etc/ca-certificates"),
    *("/etc/pki/tls/certs", "/etc/pki/ca-trust", "/var/lib/ca-certificates"),
)
_BUNDLES = (
    *("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"),
    *("/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"),
)
_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


def trust() -> dict[str, str]:
    """Return the variables that make uv, pip and Node trust what the system does. Each has a list of its own."""
    bundle = next(filter(os.path.isfile, _BUNDLES), None)
    return dict.fromkeys(_BUNDLE_VARIABLES, bundle) if bundle else {}
