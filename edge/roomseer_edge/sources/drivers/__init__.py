"""One module for each kind of sensor. Each runs in a capture process, and imports as little as it can."""
