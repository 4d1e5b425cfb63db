"""`activity`: what is going on in the office. It is the upper layer of a layered HMM."""

from roomseer_edge.tasks.declaration import Entity, Pooling, StateField, Task

DECLARATION = Task(
    "activity",
    description="what kind of activity is going on",
    publishes_labels=True,
    reads=("sounds", "presence"),
    state=(StateField("activity", "class", entity=Entity("activity")),),
    is_on_by_default=True,
    reporter="reporter:ActivityReporter",
    pooling=Pooling("observations:sampler", min_readings=3),
)
