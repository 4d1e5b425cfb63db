"""Write the starter together with the face networks: `python -m roomseer_export.complete_starter OUT`."""

import sys
from pathlib import Path

from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_edge.core.errors import InputError
from roomseer_export.bundle import build_bundle, write_bundle
from roomseer_export.fitted import FittedTask
from roomseer_export.networks import face_networks


def completed_starter() -> Bundle:
    starter = Bundle.read(STARTER_PATH)
    tasks = [FittedTask.from_bundle(starter, name) for name in starter.manifest.tasks]
    return build_bundle(f"{starter.version}+mediapipe", tasks, face_networks())


if __name__ == "__main__":
    try:
        write_bundle(completed_starter(), Path(sys.argv[1]))
    except InputError as error:
        sys.exit(str(error))
