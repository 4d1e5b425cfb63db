"""Retrain the starter: `python -m roomseer_trainer.starter DATA`."""

import argparse
import importlib.util
import logging
from collections.abc import Mapping
from pathlib import Path

from roomseer_edge import __version__
from roomseer_edge.bundle.networks import YAMNET
from roomseer_edge.bundle.reader import STARTER_PATH, Bundle, yamnet_tasks_folder
from roomseer_edge.tasks.registry import TASKS
from roomseer_export.bundle import build_bundle, write_bundle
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
    without_yamnet = {name: member for name, member in networks.items() if not name.startswith(YAMNET)}
    shipped = FittedTask.all_of(Bundle.read(STARTER_PATH))
    on_yamnet = {task.name: task for task in FittedTask.load_all(yamnet_tasks_folder(STARTER_PATH))}
    kept = set(STARTER_TASKS) - set(arguments.only)
    with workers():
        plain = _fitted({name: shipped[name] for name in kept}, without_yamnet, arguments.data)
        write_bundle(build_bundle(VERSION, plain.values(), networks={}), arguments.out)
        deaf = {name: task for name, task in plain.items() if name not in HEARING_TASKS}
        hearing = {name: on_yamnet[name] for name in HEARING_TASKS if name in kept}
        whole = _fitted(deaf | hearing, networks, arguments.data)
    for name in HEARING_TASKS:
        whole[name].save(yamnet_tasks_folder(arguments.out))


def _fitted(
    kept: Mapping[str, FittedTask], networks: Mapping[str, bytes], data: Path
) -> dict[str, FittedTask]:
    """All the starter's tasks. Each that is not among `kept` is trained on those before it."""
    tasks: dict[str, FittedTask] = {}
    for name in STARTER_TASKS:
        if name in kept:
            tasks[name] = kept[name]
        else:
            logging.info("Training %s", name)
            options = TrainOptions(base=build_bundle(VERSION, tasks.values(), networks))
            tasks[name] = importlib.import_module(f"{__package__}.{name}").fit(data, options)
    return tasks


if __name__ == "__main__":
    main()
