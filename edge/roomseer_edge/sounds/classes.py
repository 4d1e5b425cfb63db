"""The sound classes that code knows by name. All others are data."""

SILENCE = "silence"
AMBIENT = "ambient"
SPEECH = "speech"
PHONE_RING = "phone_ring"
TYPING = "typing"
OTHER = "other"
