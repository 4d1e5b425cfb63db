"""Retrain the starter: `python -m roomseer_trainer.starter DATA`."""

import argparse
import importlib.util
import logging
from pathlib import Path

from roomseer_edge import __version__
from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_edge.tasks.registry import TASKS
from roomseer_export.bundle import build_bundle, write_bundle
from roomseer_export.fitted import FittedTask
from roomseer_export.networks.convert import converted_networks
from roomseer_trainer.tasks import TrainOptions

STARTER_TASKS = [name for name in TASKS if importlib.util.find_spec(f"{__package__}.{name}")]
"""Those that have a recipe here."""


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
    logging.basicConfig(level=logging.INFO, format="%(message)s")

    networks, version = converted_networks(), f"starter-{__version__}"
    tasks: list[FittedTask] = []
    for name in STARTER_TASKS:
        if name in arguments.only:
            logging.info("Training %s", name)
            options = TrainOptions(base=build_bundle(version, tasks, networks))
            tasks.append(importlib.import_module(f"{__package__}.{name}").fit(arguments.data, options))
        else:
            tasks.append(FittedTask.from_bundle(Bundle.read(STARTER_PATH), name))
    write_bundle(build_bundle(version, tasks, networks={}), arguments.out)


if __name__ == "__main__":
    main()
