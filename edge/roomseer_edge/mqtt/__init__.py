"""Delivery to an MQTT broker.

A `Publisher` sends a device's messages and receives its commands. Events and alerts wait in its `Outbox`
until the broker acknowledges them. Alerts then move to the `Journal`, from which the `Bookmark` repeats
what a broker has forgotten. It uses a `Connection`, which reconnects by opening one `Link` after another.
"""
