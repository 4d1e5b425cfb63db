"""Does every alert arrive, through kills, full disks and dropped connections?

python -m benchmarks.outages [--rounds N] [--seed N]

A real device plays a generated sound file full of alarms, as fast as it can, to a site's own Mosquitto. A
real dashboard with a webhook follows it, and so does a subscriber with a persistent session. Each round
causes a few troubles, and then ends one or more of device, broker and dashboard with SIGKILL. At last all are
left in peace.

An alert has been raised when `--jsonl` has printed it. The disks are small tmpfs mounts, so run this as root.
"""
