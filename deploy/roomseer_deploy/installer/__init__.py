"""What runs as root on a device: the first boot, an upgrade, and changes of network.

It travels as `installer.pyz` and runs on the system's Python, so it imports the standard library and
`roomseer_edge.core.files` alone. Every step can be repeated, since the power may fail anywhere.
"""
