"""The workstation trainer."""

import roomseer_edge  # noqa: F401  (turns telemetry off, which in a worker nothing else does in time)
