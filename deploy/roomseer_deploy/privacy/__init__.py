"""What each room senses, said for the people in it, and the means to pause and to forget a room."""
