"""`expressions`: what each tracked face shows, such as a smile."""

from roomseer_edge.bundle.networks import FACE_MESH
from roomseer_edge.tasks.declaration import StateField, Task

DECLARATION = Task(
    "expressions",
    description="how many of the faces in view show each expression",
    publishes_labels=True,
    reads=("faces",),
    networks=(FACE_MESH,),
    state=(StateField("expressions", "detail"),),
    frame_reader="reader:ExpressionReader",
    reporter="reporter:ExpressionsReporter",
)
