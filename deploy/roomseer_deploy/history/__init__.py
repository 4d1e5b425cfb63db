"""What the dashboard remembers of a site: its rooms' occupancy, their alerts and the verdicts on those."""
