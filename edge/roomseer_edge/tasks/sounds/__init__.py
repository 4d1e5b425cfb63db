"""`sounds`: a score for each class of sound, ten times a second."""

from roomseer_edge.tasks.declaration import Entity, Pooling, StateField, Task

DECLARATION = Task(
    "sounds",
    description="how loud a sound is, where it comes from, and what kind it is",
    publishes_labels=True,
    sensors=("microphone",),
    state=(
        StateField("sound", "class", has_confidence=True, entity=Entity("sound")),
        StateField("direction_deg", "detail"),
    ),
    is_on_by_default=True,
    sound_reader="listener:Listener",
    reporter="reporter:SoundsReporter",
    pooling=Pooling("listener:sampler", min_readings=10),
)
