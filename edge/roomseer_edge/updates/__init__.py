"""Signed bundles, settings and credentials, from the broker into a running device, and out again."""
