"""Finding faces, following them, and placing landmarks on them."""
