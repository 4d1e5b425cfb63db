"""Mouths and voice -> who in view is speaking."""
