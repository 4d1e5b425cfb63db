"""The table of borrowed networks."""

BLAZEFACE = "networks/blazeface"


FACE_MESH = "networks/face_mesh"


NETWORKS_REVISION = 3
"""It names cached conversions of the two. Count up whenever the conversion changes."""
