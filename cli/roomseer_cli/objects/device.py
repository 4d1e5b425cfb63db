"""The device on which the objects are kept: its library of them, and its camera."""

import logging
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np

from roomseer.bundles import load_bundle
from roomseer.settings import config_file, device_settings
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.config.strict import suggestion
from roomseer_edge.core.errors import InputError
from roomseer_edge.device.preview import previews
from roomseer_edge.tasks.objects.library import Library
from roomseer_edge.tasks.objects.pictures import Picture
from roomseer_edge.tasks.objects.views import TASK, trained_objects
from roomseer_edge.vision.masks import Masks

logger = logging.getLogger(__name__)


def open_library(
    config: Path | None, bundle: Path | None, state_dir: Path | None
) -> tuple[Config, Bundle, Library]:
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


def filmed(settings: Config, zone: str | None, count: int) -> Iterator[Picture]:
    """As `preview` gets them: from the running device if there is one, and never during a pause."""
    if zone is not None and zone not in settings.zones:
        remedy = suggestion(zone, settings.zones) if settings.zones else "Add it under [zones]"
        raise InputError(f"--zone {zone}", "there is no such zone", remedy)
    corners_xy = np.clip(settings.zones[zone] if zone else [(0, 0), (1, 1)], 0, 1)
    logger.info("Turn the object slowly for %.0f s.", count / 4)
    with closing(previews(settings, from_service=True)) as seen:
        for preview in islice(seen, count):
            if preview.picture is None:
                raise InputError("camera", f"gives no picture ({preview.camera})", "See `roomseer doctor`")
            image = Masks.of(settings).blanked_image(preview.picture)
            corners_px = corners_xy * image.shape[1::-1]
            (left, top), (right, bottom) = np.floor(corners_px.min(axis=0)), np.ceil(corners_px.max(axis=0))
            yield Picture.reduced(
                image[int(top) : int(bottom), int(left) : int(right)], "the camera's picture"
            )
