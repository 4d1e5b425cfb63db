"""The samples that devices have kept, on the workstation: `samples/DEVICE/ID.json`."""

import base64
import logging
import re
import shutil
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from pydantic import BaseModel, TypeAdapter

from roomseer_deploy.fleet.session import Fleet
from roomseer_deploy.history.verdicts import read_verdicts
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.storage import write_private
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.messages import COLLECT, Payload
from roomseer_edge.samples.encryption import decrypted
from roomseer_edge.samples.sample import ID_PATTERN, Sample
from roomseer_edge.samples.store import MAX_SAMPLES

logger = logging.getLogger(__name__)

KEPT_DAYS = 90
_IDS_PER_REQUEST = 10
_RUNNING_FILE = "running.json"
_FORGOTTEN_FILE = ".forgotten"
"""In a room's folder while its device may hold samples that were erased here, at the time of this file."""


class _Running(BaseModel):
    v: Literal[1] = 1
    versions: dict[str, str]


def collect(fleet: Fleet, names: Sequence[str]) -> dict[str, int | str]:
    """For each device, how many new samples it gave, or why it gave none. It keeps its own copies."""
    site, key = fleet.site, fleet.site.sample_key()
    record_versions(fleet)
    problems: dict[str, str] = {}
    fetched: Counter[str] = Counter()
    unreadable: Counter[str] = Counter()
    missing = {
        name: [each for each in _ids(reply) if not _path(site, name, each).exists()]
        for name, reply in _ask(fleet, {name: {} for name in names}, problems).items()
    }
    while requests := {name: {"wanted": ids[:_IDS_PER_REQUEST]} for name, ids in missing.items() if ids}:
        replies = _ask(fleet, requests, problems)
        for name, request in requests.items():
            given = replies.get(name, {}).get("samples")
            answered = [each for each in request["wanted"] if isinstance(given, dict) and each in given]
            for each in answered:
                try:
                    fetched[name] += _save(site, name, each, str(replies[name]["samples"][each]), key)
                except (InvalidTag, ValueError):
                    unreadable[name] += 1
            missing[name] = [each for each in missing[name] if answered and each not in answered]
    for name, count in unreadable.items():
        logger.warning("%s: %d of its samples are damaged, or are for another site's key.", name, count)
    return {name: problems.get(name) or fetched[name] for name in names}


def collected(site: Site) -> list[Sample]:
    """With the latest verdicts, which are saved too, since the history does not keep them for ever."""
    verdicts, samples = read_verdicts(site), []
    for path in sorted(site.samples_folder.glob("*/[!.]*.json")):
        if time.time() - path.stat().st_mtime > KEPT_DAYS * 86_400:
            path.unlink()
            continue
        try:
            sample = Sample.model_validate_json(path.read_bytes())
        except ValueError:
            logger.warning("%s is damaged, or from a newer roomseer, and is left out.", path)
            continue
        if verdict := verdicts.get((sample.device, sample.id)):
            sample = sample.model_copy(update={"verdict": verdict.word, "label": verdict.label})
            write_private(path, sample.model_dump_json())
        samples.append(sample)
    return samples


def erase(site: Site, device: str) -> int:
    """Returns how many went. Until `note_erased_on_device`, no older sample of the room is collected."""
    folder = site.samples_folder / device
    count = len(list(folder.glob("[!.]*.json")))
    with suppress(FileNotFoundError):
        shutil.rmtree(folder)
    if site.sample_key_file.exists():
        write_private(folder / _FORGOTTEN_FILE, "")
    return count


def note_erased_on_device(site: Site, device: str) -> None:
    """From now on, a clock that is behind cannot make its new samples pass for forgotten ones."""
    (site.samples_folder / device / _FORGOTTEN_FILE).unlink(missing_ok=True)


def record_versions(fleet: Fleet) -> None:
    """Of the bundle that each device last said it runs, for a `retrain` that cannot reach the broker."""
    versions = {name: each.report.bundle for name, each in fleet.devices.items() if each.report.bundle}
    path = fleet.site.samples_folder / _RUNNING_FILE
    write_private(path, _Running(versions=versions).model_dump_json())
    path.touch()


def recorded_versions(site: Site) -> dict[str, str]:
    """By device. Empty if there is no record."""
    path = site.samples_folder / _RUNNING_FILE
    try:
        versions = _Running.model_validate_json(path.read_bytes()).versions
    except (OSError, ValueError):
        return {}
    if any(each.stat().st_mtime > path.stat().st_mtime for each in site.bundles_folder.glob("[!.]*.zip")):
        remedy = "Reach the broker, or name the bundle to start from with --base"
        raise InputError(site.bundles_folder, "a bundle was pushed since the devices were last asked", remedy)
    return versions


def _ask(fleet: Fleet, requests: dict[str, Payload], problems: dict[str, str]) -> dict[str, Payload]:
    replies = fleet.ask(COLLECT, requests)
    problems |= {name: str(reply.get("error")) for name, reply in replies.items() if not reply.get("ok")}
    return {name: reply for name, reply in replies.items() if reply.get("ok")}


def _ids(reply: Payload) -> list[str]:
    """An id becomes a file's name."""
    ids = reply["ids"][:MAX_SAMPLES] if isinstance(reply.get("ids"), list) else []
    return [each for each in ids if isinstance(each, str) and re.fullmatch(ID_PATTERN, each)]


def _save(site: Site, device: str, sample_id: str, text: str, key: X25519PrivateKey) -> bool:
    if not text:  # it has expired since it was listed
        return False
    sample = Sample.model_validate_json(decrypted(base64.b64decode(text), key))
    own = sample.model_copy(update={"device": device, "id": sample_id})
    return not _is_forgotten(site, own) and write_private(
        _path(site, device, sample_id), own.model_dump_json()
    )


def _is_forgotten(site: Site, sample: Sample) -> bool:
    marker = site.samples_folder / sample.device / _FORGOTTEN_FILE
    if not marker.exists():
        return False
    return TypeAdapter(datetime).validate_python(sample.time).timestamp() <= marker.stat().st_mtime


def _path(site: Site, device: str, sample_id: str) -> Path:
    return site.samples_folder / device / f"{sample_id}.json"
