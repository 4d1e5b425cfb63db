"""The site's choice of whether its devices keep statistics for retraining."""

import base64

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.keys import key_bytes
from roomseer_deploy.site.storage import write_private


def choose_keeping(site: Site, keeps: bool) -> None:
    """Turn the keeping of samples on or off, for the site and all its devices.

    The private key stays when it is turned off, for the samples that are still on their way.
    """
    public_key = None
    if keeps:
        if not site.sample_key_file.exists():
            write_private(site.sample_key_file, key_bytes(X25519PrivateKey.generate()))
        public_key = base64.b64encode(site.sample_key().public_key().public_bytes_raw()).decode()
    site.update(sample_key=public_key)
    site.update_devices(sample_key=public_key)
