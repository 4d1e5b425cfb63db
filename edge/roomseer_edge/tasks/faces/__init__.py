"""`faces`: find the faces in view, and follow them."""

from roomseer_edge.tasks.declaration import StateField, Task

DECLARATION = Task(
    "faces",
    description="how many faces are in view",
    sensors=("camera",),
    state=(StateField("faces", "count"),),
    is_on_by_default=True,
    frame_reader="tracker:FaceTracker",
    reporter="reporter:FacesReporter",
)
