"""What a conversation is about. Words pass through here, and go no further."""
