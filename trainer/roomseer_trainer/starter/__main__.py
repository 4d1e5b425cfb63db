"""Retrain the starter: `python -m roomseer_trainer.starter DATA`."""

import argparse
import importlib.util
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from roomseer_edge import __version__
from roomseer_edge.bundle.reader import STARTER_PATH, Bundle, yamnet_tasks_folder
from roomseer_edge.tasks.registry import TASKS
from roomseer_export.bundle import build_bundle, write_bundle
from roomseer_export.complete_starter import without_yamnet
from roomseer_export.fitted import FittedTask
from roomseer_export.networks.convert import converted_networks
from roomseer_trainer.parallel import workers
from roomseer_trainer.tasks import TrainOptions

STARTER_TASKS = [name for name in TASKS if importlib.util.find_spec(f"{__package__}.{name}")]
"""Those that have a recipe here."""
HEARING_TASKS = ("sounds", "speaker", "activity", "events")
"""These are trained twice: without YAMNet, and on it."""
VERSION = f"starter-{__version__}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Retrain the starter from the public data sets.")
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=STARTER_TASKS,
        default=STARTER_TASKS,
        help="keep the other tasks as they are",
    )
    parser.add_argument("--out", type=Path, default=STARTER_PATH)
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")

    networks = converted_networks()
    shipped = Bundle.read(STARTER_PATH)
    kept = [FittedTask.from_bundle(shipped, name) for name in STARTER_TASKS if name not in arguments.only]
    with workers():
        plain = _fitted(kept, without_yamnet(networks), arguments.data)
        write_bundle(build_bundle(VERSION, plain, networks={}), arguments.out)
        kept = [task for task in plain if task.name not in HEARING_TASKS]
        if not {*HEARING_TASKS} <= {*arguments.only}:
            on_yamnet = FittedTask.load_all(yamnet_tasks_folder(STARTER_PATH))
            kept += [task for task in on_yamnet if task.name not in arguments.only]
        for task in _fitted(kept, networks, arguments.data):
            if task.name in HEARING_TASKS:
                task.save(yamnet_tasks_folder(arguments.out))


def _fitted(kept: Sequence[FittedTask], networks: Mapping[str, bytes], data: Path) -> list[FittedTask]:
    """All the starter's tasks. Each that is not among `kept` is trained on those before it."""
    tasks: list[FittedTask] = []
    for name in STARTER_TASKS:
        task = next((each for each in kept if each.name == name), None)
        if task is None:
            logging.info("Training %s", name)
            options = TrainOptions(base=build_bundle(VERSION, tasks, networks))
            task = importlib.import_module(f"{__package__}.{name}").fit(data, options)
        tasks.append(task)
    return tasks


if __name__ == "__main__":
    main()
