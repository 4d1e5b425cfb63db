"""The CPU that each command and each route of the dashboard takes, on a small input and on ten times as much.

python -m benchmarks.commands DATA [--only PART...] [--times 1 10]

It needs Linux, with GNU time and Mosquitto. Each command runs once, as a whole process on one core, with its
byte code compiled and no features cached. Sites, rooms and samples are simulated. It leaves out
`upgrade`, which needs devices that run systemd, `fetch-speech`, which only downloads, and signing in and out.
"""
