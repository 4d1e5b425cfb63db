"""Signed bundles, settings and credentials, from the broker to a running device, and back out if they fail."""
