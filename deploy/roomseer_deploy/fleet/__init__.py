"""A site's devices, through its broker: how they are, and what they should run."""

from roomseer_deploy.fleet.session import Fleet

__all__ = ["Fleet"]
