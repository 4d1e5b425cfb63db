"""`roomseer objects`: record, associate, discard and list, on the device that is to see them."""

import json
import logging
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roomseer_cli.options import (
    BundleOption,
    InstalledConfigOption,
    JsonOption,
    StateDirOption,
    config_file,
    device_settings,
)
from roomseer_edge.errors import InputError

if TYPE_CHECKING:
    from roomseer_edge.bundle.reader import Bundle
    from roomseer_edge.config import Config
    from roomseer_edge.objects.library import Library
    from roomseer_edge.objects.pictures import Picture

logger = logging.getLogger(__name__)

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
    from roomseer_edge.faces.detector import FaceDetector
    from roomseer_edge.objects.enrolment import view_of, without_faces
    from roomseer_edge.objects.library import object_name
    from roomseer_edge.objects.pictures import read_pictures, sparse
    from roomseer_edge.objects.views import Views

    name = object_name(name)
    if files and zone:
        raise InputError("--zone", "is for the camera", "Leave it out, and crop the pictures")
    settings, models, library = _device(config, bundle, state_dir)
    shown = (
        (each for file in files for each in read_pictures(file)) if files else _filmed(settings, zone, views)
    )
    pictures = without_faces(sparse(shown), FaceDetector(models))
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
    from roomseer_edge.objects.library import object_name

    name = object_name(name)
    changes = {key: value for key, value in {"note": note, "clip": clip}.items() if value is not None}
    if not changes:
        raise InputError(name, "there is nothing to associate", "Give --note, --clip or both")
    *_, library = _device(config, bundle, state_dir)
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
    from roomseer_edge.objects.library import object_name

    name = object_name(name)
    *_, library = _device(config, bundle, state_dir)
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
    from roomseer_edge.messages import printable

    *_, library = _device(config, bundle, state_dir)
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


def _device(
    config: Path | None, bundle: Path | None, state_dir: Path | None
) -> "tuple[Config, Bundle, Library]":
    from roomseer_cli.bundles import load_bundle
    from roomseer_edge.objects.library import Library
    from roomseer_edge.objects.views import TASK, trained_objects

    path = config_file(config)
    settings = device_settings(path, state_dir, bundle=bundle)
    models = load_bundle(settings.bundle)
    if TASK not in models.manifest.tasks:
        remedy = (
            "Make one with `roomseer train objects PICTURES --out DIR` and "
            "`roomseer export DIR --version V --out FILE`, then push it or name it with --bundle"
        )
        raise InputError(f"bundle {models.version}", "has no `objects` task", remedy)
    if path and TASK not in (settings.tasks or ()):
        logger.warning("The device will not look for objects until its `tasks` lists `objects`.")
    return settings, models, Library(settings.resolved_state_dir(), trained_objects(models))


def _filmed(settings: "Config", zone: str | None, count: int) -> "Iterator[Picture]":
    """As `preview` gets them: from the running device if there is one, and never during a pause."""
    from itertools import islice

    import numpy as np

    from roomseer_edge.device.glimpses import glimpses
    from roomseer_edge.objects.pictures import Picture
    from roomseer_edge.settings.strict import suggestion
    from roomseer_edge.view.masks import Masks

    if zone is not None and zone not in settings.zones:
        remedy = suggestion(zone, settings.zones) if settings.zones else "Add it under [zones]"
        raise InputError(f"--zone {zone}", "there is no such zone", remedy)
    corners_xy = np.clip(settings.zones[zone] if zone else [(0, 0), (1, 1)], 0, 1)
    logger.info("Turn the object slowly for %.0f s.", count / 4)
    with closing(glimpses(settings, from_service=True)) as seen:
        for glimpse in islice(seen, count):
            if glimpse.picture is None:
                raise InputError("camera", f"gives no picture ({glimpse.camera})", "See `roomseer doctor`")
            image = Masks.of(settings).blanked_image(glimpse.picture)
            corners_px = corners_xy * image.shape[1::-1]
            (left, top), (right, bottom) = np.floor(corners_px.min(axis=0)), np.ceil(corners_px.max(axis=0))
            yield Picture.reduced(
                image[int(top) : int(bottom), int(left) : int(right)], "the camera's picture"
            )
