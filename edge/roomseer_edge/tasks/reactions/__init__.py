"""Action-reaction learning: how one person answers the gestures of another."""
