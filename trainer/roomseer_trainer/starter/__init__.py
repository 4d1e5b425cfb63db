"""The recipe for the starter bundle: one module for each task."""
