"""Files, cameras and microphones, as timestamped frames and samples.

`opening.open_source` gives a `Recording` for a file, or else a `LiveSource`. That has a `Supervisor` for each
sensor, which runs one of the `drivers` in a `CaptureProcess` and restarts it when it fails.
"""
