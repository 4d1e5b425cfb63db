"""`objects`: when a known object comes into view, and when it has gone."""

from roomseer_edge.tasks.declaration import Task

EVENT_TYPE = "object"

DECLARATION = Task(
    "objects",
    description="when an object that it was taught comes into view",
    publishes_labels=True,
    sensors=("camera",),
    event_types=lambda labels: [EVENT_TYPE],
    has_open_events=False,  # several objects can be in view, and a rule follows one event of a type
    reporter="reporter:ObjectsReporter",
    feed="feed:LibraryFeed",
)
