"""Frames -> foreground and motion -> bodies -> who is in the room."""
