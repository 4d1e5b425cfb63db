"""`reactions`: how one person answers the gestures of another, by action-reaction learning."""

from roomseer_edge.tasks.declaration import Task

DECLARATION = Task(
    "reactions",
    description="how one person's head and hands move in answer to another's",
    reads=("faces",),
    needs_every_frame=True,
    reporter="reporter:create",
)
