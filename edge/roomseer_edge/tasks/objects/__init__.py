"""`objects`: when a known object comes into view, and when it has gone."""

from roomseer_edge.tasks.declaration import Task

EVENT_TYPE = "object"

DECLARATION = Task(
    "objects",
    sensors=("camera",),
    event_types=lambda labels: [EVENT_TYPE],
    reporter="reporter:ObjectsReporter",
    feed="feed:LibraryFeed",
)
