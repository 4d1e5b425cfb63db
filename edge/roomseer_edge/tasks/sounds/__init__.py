"""Samples -> frame features -> a descriptor of the last second -> a score for each sound class."""
