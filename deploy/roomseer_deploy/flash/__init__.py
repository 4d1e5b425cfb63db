"""Put a room's software and identity on a card or a running machine, and upgrade that software."""
