"""The sound classes that code knows by name. All others are data."""

SILENCE = "silence"
AMBIENT = "ambient"
SPEECH = "speech"
OTHER = "other"
