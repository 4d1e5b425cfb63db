"""What the benchmarks share: their command line, and the form of a figure."""

import argparse
import socket
from collections.abc import Collection
from pathlib import Path

from roomseer_edge.bundle.reader import Bundle


def command_line(
    description: str | None, data: bool = False, bundle: bool = False, parts: Collection[str] = ()
) -> argparse.ArgumentParser:
    """With DATA, --bundle and --only, as far as they are asked for."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    if data:
        parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    if bundle:
        parser.add_argument("--bundle", type=Path, help="default: the starter, with its networks")
    if parts:
        parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    return parser


def bundle_to_measure(path: Path | None) -> Bundle:
    from roomseer_export.complete_starter import completed_starter  # kept from a process that is measured

    return Bundle.read(path) if path else completed_starter()


def data_and_bundle(description: str | None) -> tuple[Path, Bundle]:
    arguments = command_line(description, data=True, bundle=True).parse_args()
    return arguments.data, bundle_to_measure(arguments.bundle)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def report(name: str, figure: object) -> None:
    print(f"{name}: {figure}", flush=True)


def print_header(*titles: str) -> None:
    """Of a table in Markdown."""
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
