"""Where a device's `health` turns into a fault. The dashboard and Home Assistant draw the same line."""

SCREEN_REMARK, JUMP_REMARK = "A screen shows people", "The clock jumped"
REMARKS = (SCREEN_REMARK, JUMP_REMARK)
"""How the `problems` begin that are only advice or news, with nothing to mend."""
HOT_C = 80
"""A Raspberry Pi begins to throttle."""
