"""`lights`: whether the room's lights are on."""

from roomseer_edge.tasks.declaration import Entity, StateField, Task

BRIGHTNESS = "networks/brightness"

DECLARATION = Task(
    "lights",
    description="whether the lights are on",  # for the privacy sheet
    sensors=("camera",),
    networks=(BRIGHTNESS,),
    state=(StateField("lights", "class", entity=Entity("lights")),),
    event_types=lambda labels: ["lights_off"],
    frame_reader="reader:BrightnessReader",
    reporter="reporter:LightsReporter",
)
