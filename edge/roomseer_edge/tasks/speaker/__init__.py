"""`speaker`: who in view is speaking, by their mouths and the voice."""

from roomseer_edge.tasks.declaration import StateField, Task

DECLARATION = Task(
    "speaker",
    description="whether somebody in view is speaking, and where in the picture that person is",
    reads=("sounds", "faces"),
    state=(StateField("speaking", "count"), StateField("speakers_x", "detail")),
    is_on_by_default=True,
    frame_reader="mouths:MouthReader",
    reporter="reporter:SpeakerReporter",
)
