"""The device: sources -> features -> models -> room state -> rules -> outbox -> MQTT."""

import os

__version__ = "0.2.0"

# ONNX Runtime reads this once, on import, and uploads telemetry without it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
