"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

BundleOption = Annotated[Path | None, typer.Option(metavar="FILE", help="The models. Default: the starter.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]
