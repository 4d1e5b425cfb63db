"""The sound classes that code knows by name. All others are data."""

SILENCE = "silence"
AMBIENT = "ambient"
SPEECH = "speech"
PHONE_RING = "phone_ring"
TYPING = "typing"
OTHER = "other"

SILENCE_DBFS = -60.0
"""Steady noise below this level is `silence`, not `ambient`, and no sound below it is an event."""
