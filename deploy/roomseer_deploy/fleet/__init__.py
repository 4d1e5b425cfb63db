"""Managing a site's devices through its broker: their status, pushes and rollbacks."""
