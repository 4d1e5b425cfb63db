"""`events`: when something starts and ends. One DDIOMM for each type reads cues from the lower tasks."""

from roomseer_edge.tasks.declaration import Task

DECLARATION = Task(
    "events",
    description="when certain events start and end",
    publishes_labels=True,
    needs_every_input=False,  # its events carry on with one sense
    event_types=lambda labels: labels,
    is_on_by_default=True,
    reporter="reporter:EventsReporter",
)
