"""The `roomseer` command. Commands import lazily, so that a device loads only the edge."""
