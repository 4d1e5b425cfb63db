"""The home of fleet management: site keys, flashing and rollouts."""
