"""`reactions`: how one person answers the gestures of another, by action-reaction learning."""

from roomseer_edge.tasks.declaration import Task

DECLARATION = Task("reactions", reads=("faces",), reporter="reporter:create")
