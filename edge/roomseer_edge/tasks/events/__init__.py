"""Cues from the lower tasks -> one DDIOMM for each type of event -> starts and ends."""
