"""`roomseer objects`: record, associate, discard and list, on the device that is to see them."""

import json
from pathlib import Path
from typing import Annotated

import typer

from roomseer_cli.options import (
    BundleOption,
    InstalledConfigOption,
    JsonOption,
    StateDirOption,
)
from roomseer_edge.core.errors import InputError

app = typer.Typer(help="Show a device objects, and tie notes and clips to them.", rich_markup_mode=None)

NameArgument = Annotated[str, typer.Argument(help="The object's name.")]


@app.command()
def record(
    name: NameArgument,
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="Pictures or videos. Default: the camera."),
    ] = None,
    zone: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this zone of the camera's picture.")
    ] = None,
    views: Annotated[
        int, typer.Option(metavar="N", min=1, max=36, help="How many to take from the camera, four a second.")
    ] = 36,
    config: InstalledConfigOption = None,
    bundle: BundleOption = None,
    state_dir: StateDirOption = None,
) -> None:
    """Learn an object that stands before a plain backdrop. Only histograms are kept, and a face is refused.

    Example: roomseer objects record red_mug mug/*.jpg --bundle office.zip
    """
    from roomseer_cli.objects.device import filmed, open_library
    from roomseer_edge.tasks.faces.detector import face_detector
    from roomseer_edge.tasks.objects.enrolment import view_of, without_faces
    from roomseer_edge.tasks.objects.library import object_name
    from roomseer_edge.tasks.objects.pictures import read_pictures, sparse
    from roomseer_edge.tasks.objects.views import Views

    name = object_name(name)
    if files and zone:
        raise InputError("--zone", "is for the camera", "Leave it out, and crop the pictures")
    settings, models, library = open_library(config, bundle, state_dir)
    shown = (
        (each for file in files for each in read_pictures(file)) if files else filmed(settings, zone, views)
    )
    pictures = without_faces(sparse(shown), face_detector(models))
    kept = library.record(name, Views.join(map(view_of, pictures)))
    print(f"{name} has {len(kept)} view(s). Next: roomseer objects associate {name} --note TEXT")


@app.command()
def associate(
    name: NameArgument,
    note: Annotated[str | None, typer.Option(metavar="TEXT", help='One line. "" removes it.')] = None,
    clip: Annotated[
        str | None, typer.Option(metavar="NAME", help='A file that your player has. "" removes it.')
    ] = None,
    config: InstalledConfigOption = None,
    bundle: BundleOption = None,
    state_dir: StateDirOption = None,
) -> None:
    """Tie a note or a clip's name to an object. Its events then carry them.

    Example: roomseer objects associate red_mug --note "Back to the kitchen" --bundle office.zip
    """
    from roomseer_cli.objects.device import open_library
    from roomseer_edge.tasks.objects.library import object_name

    name = object_name(name)
    changes = {key: value for key, value in {"note": note, "clip": clip}.items() if value is not None}
    if not changes:
        raise InputError(name, "there is nothing to associate", "Give --note, --clip or both")
    *_, library = open_library(config, bundle, state_dir)
    library.associate(name, changes)
    print(f"Changed the {' and the '.join(changes)} of {name}.")


@app.command()
def discard(
    name: NameArgument,
    config: InstalledConfigOption = None,
    bundle: BundleOption = None,
    state_dir: StateDirOption = None,
) -> None:
    """Forget an object, with its note and its clip's name.

    Example: roomseer objects discard red_mug --bundle office.zip
    """
    from roomseer_cli.objects.device import open_library
    from roomseer_edge.tasks.objects.library import object_name

    name = object_name(name)
    *_, library = open_library(config, bundle, state_dir)
    library.discard(name)
    print(f"Discarded {name}.")


@app.command("list")
def list_objects(
    config: InstalledConfigOption = None,
    bundle: BundleOption = None,
    state_dir: StateDirOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the objects that this device looks for.

    Example: roomseer objects list --bundle office.zip
    """
    from roomseer_cli.objects.device import open_library
    from roomseer_edge.core.messages import printable

    *_, library = open_library(config, bundle, state_dir)
    rows = [
        {
            "object": name,
            "views": len(views),
            **library.association(name).model_dump(include={"note", "clip"}),
        }
        for name, views in library.objects().items()
    ]
    line = "{object}: {views} view(s)"
    lines = ["  ".join(filter(None, [line.format(**row), row["clip"], row["note"]])) for row in rows]
    print(json.dumps(rows) if as_json else "\n".join(map(printable, lines)) or "No objects.")
