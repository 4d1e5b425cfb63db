"""Bundles: one zip that holds every model a device runs."""
