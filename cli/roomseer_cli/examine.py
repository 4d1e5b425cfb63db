"""`roomseer detect` and `roomseer listen`: try the models on single pictures and clips."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from roomseer_cli.options import BundleOption, JsonOption
from roomseer_edge.core.errors import InputError


def detect(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...")],
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the faces in pictures, and their expressions.

    Example: roomseer detect team.jpg --json
    """
    from roomseer.bundles import load_bundle
    from roomseer_edge.pipeline.selection import runnable_tasks
    from roomseer_edge.sources.pictures import read_picture
    from roomseer_edge.tasks.expressions.reader import ExpressionReader
    from roomseer_edge.tasks.faces.detector import face_detector

    _check_present(images)
    models = load_bundle(bundle)
    detector = face_detector(models)
    reader = ExpressionReader(models) if "expressions" in runnable_tasks(models) else None

    def look(path: Path) -> tuple[dict[str, Any], str]:
        image = read_picture(path)
        found = detector.detect(image)
        faces: list[dict[str, Any]] = [
            {
                "box": [round(value) for value in box.tolist()],
                "score": round(score, 3),
                "expression": reader.read(image, box) if reader else None,
            }
            for box, score in zip(found.boxes_xywh, found.scores.tolist(), strict=True)
        ]
        lines = [
            f"\n  box {face['box']}  score {face['score']:.2f}  {face['expression'] or ''}" for face in faces
        ]
        return {"faces": faces}, f"{len(faces)} face{'' if len(faces) == 1 else 's'}{''.join(lines)}"

    _report_each(images, look, as_json)


def listen(
    clips: Annotated[list[Path], typer.Argument(metavar="AUDIO...")],
    bundle: BundleOption = None,
    as_json: JsonOption = False,
) -> None:
    """Name the sound that best describes each clip.

    Example: roomseer listen knock.wav --json
    """
    from roomseer.bundles import load_bundle
    from roomseer_edge.sources.recordings import stream_samples
    from roomseer_edge.tasks.sounds.clip import score_blocks

    _check_present(clips)
    models = load_bundle(bundle)
    models.task("sounds")

    def hear(path: Path) -> tuple[dict[str, Any], str]:
        scores = score_blocks(models, stream_samples(path))
        label = max(scores, key=scores.__getitem__)
        rounded = {name: round(score, 4) for name, score in scores.items()}
        return {"label": label, "scores": rounded}, f"{label} ({scores[label]:.2f})"

    _report_each(clips, hear, as_json)


def _check_present(paths: list[Path]) -> None:
    for path in paths:
        if not path.exists():
            raise InputError(path, "there is no such file", "Check the path")


def _report_each(
    paths: list[Path], examine: Callable[[Path], tuple[dict[str, Any], str]], as_json: bool
) -> None:
    """One bad file costs only its own result, and the exit status."""
    failed = False
    for path in paths:
        try:
            fields, summary = examine(path)
        except InputError as error:
            print(error, file=sys.stderr)
            failed = True
        else:
            # A name from an old zip may be in a code page, which cannot be printed as it is.
            name = bytes(path).decode(sys.getfilesystemencoding(), "backslashreplace")
            print(json.dumps({"file": str(path), **fields}) if as_json else f"{name}: {summary}", flush=True)
    if failed:
        raise typer.Exit(2)
