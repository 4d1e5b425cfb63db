"""Borrowed networks: `originals` gets their files, and `convert` makes graphs of them."""
