"""Signed updates of a running device's bundle, settings and credentials, and their rollback.

The `Updater` verifies each instruction, and hands it to `BundleUpdates` or `SettingsUpdates`. They try the
change, and undo it if it fails. The `Ledger` records what is in force, across restarts.
"""
