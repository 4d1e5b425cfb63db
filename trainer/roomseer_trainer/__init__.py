"""The workstation trainer."""
