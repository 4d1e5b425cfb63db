"""Where the people are: two detectors, the tracker that either feeds, and what only looks like a person.

Every box here is in shares of the picture's width and height.
"""
