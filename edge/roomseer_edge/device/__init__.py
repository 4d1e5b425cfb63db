"""What a running device keeps track of besides its room: the clock, the pause and its own health."""
