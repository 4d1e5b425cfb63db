"""`presence`: whether the room is occupied, and by how many."""

from roomseer_edge.tasks.declaration import Entity, Pooling, StateField, Task

_OCCUPANCY = Entity("occupancy", {"device_class": "occupancy"})
_PEOPLE = Entity("people", {"icon": "mdi:account-group"})

DECLARATION = Task(
    "presence",
    description="whether the room is occupied, and by how many people",
    sensors=("camera",),
    state=(
        StateField("occupied", "flag", has_confidence=True, has_zones=True, entity=_OCCUPANCY),
        StateField("people", "count", has_confidence=True, has_zones=True, entity=_PEOPLE),
    ),
    is_on_by_default=True,
    frame_reader="classifier:PresenceClassifier",
    reporter="reporter:PresenceReporter",
    pooling=Pooling("classifier:sampler", min_readings=10, takes_new_classes=False),
)
