"""Fitted tasks and networks in, a bundle out."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from roomseer_edge.audio.extractors import NETWORKS_OF_FEATURES
from roomseer_edge.bundle.graph import Graph
from roomseer_edge.bundle.manifest import GRAPH_SUFFIX, MANIFEST, MODEL_CARD, SELF_TEST_SUFFIX, Manifest
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import write_atomically
from roomseer_edge.tasks.registry import TASKS
from roomseer_edge.tasks.sounds.generations import generations_of
from roomseer_export import lineage
from roomseer_export.fitted import FittedTask, pack_arrays
from roomseer_export.graphs.builder import ExportedGraph
from roomseer_export.tasks import exporter_for
from roomseer_export.tasks.sounds import with_released_additions

_WORTH_PACKING_SHARE = 0.75


def build_bundle(
    version: str,
    tasks: Iterable[FittedTask],
    networks: Mapping[str, bytes],
    room: str | None = None,
    parent: Bundle | None = None,
) -> Bundle:
    """`networks` are the members that hold the borrowed networks; it may be empty."""
    ordered = sorted(tasks, key=_place_in_registry)
    _check_layers({task.name: task for task in ordered})
    members = {**networks, **(lineage.member_for_child(parent) if parent else {})}
    for task in ordered:
        members[f"{task.name}/tables.npz"] = pack_arrays(task.tables)
        members[f"{task.name}/card.md"] = task.card.encode()
        for name, graph in exporter_for(task.name).graphs(task).items():
            members |= graph_members(f"{task.name}/{name}", graph)
    sections = [f"## {task.name}\n\n{task.card.strip()}\n" for task in ordered]
    descent = [f"Built on {parent.version}.\n"] if parent else []
    members[MODEL_CARD] = "\n".join([f"# Model card: {version}\n", *descent, *sections]).encode()
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}
    entries = {task.name: task.entry for task in ordered}
    # Older software must refuse generations: it would overlook them, and let a new class silence an alarm.
    format_version = 2 if any(map(generations_of, entries.values())) else 1
    manifest = Manifest(
        format_version=format_version, version=version, room=room, tasks=entries, sha256=hashes
    )
    return Bundle(manifest, members)


def rebuild_bundle(
    version: str, base: Bundle, trained: Iterable[FittedTask], replace: bool = False, room: str | None = None
) -> Bundle:
    """The base with each trained task merged in by class, or swapped in whole."""
    tasks = FittedTask.all_of(base)
    if "sounds" in tasks:
        tasks["sounds"] = with_released_additions(tasks["sounds"])
    replaced: set[str] = set()
    for task in trained:
        _check_networks(task, base)
        if task.name not in tasks or (replace and task.name not in replaced):
            tasks[task.name] = task
            replaced.add(task.name)
        else:
            tasks[task.name] = exporter_for(task.name).merge(tasks[task.name], task)
    return build_bundle(version, tasks.values(), network_members(base), room or base.manifest.room, base)


def network_members(bundle: Bundle) -> dict[str, bytes]:
    return {name: content for name, content in bundle.members.items() if name.startswith("networks/")}


def without_networks(bundle: Bundle, graph_names: Collection[str]) -> Bundle:
    """The same tasks and version, less some borrowed networks."""
    kept = [name for name in bundle.members if name.partition(".")[0] not in graph_names]
    manifest = bundle.manifest.model_copy(
        update={"sha256": {name: bundle.manifest.sha256[name] for name in kept}}
    )
    return Bundle(manifest, {name: bundle.members[name] for name in kept}, bundle.origin)


def graph_members(name: str, graph: ExportedGraph) -> dict[str, bytes]:
    """A graph and its self-test, as members of a bundle."""
    model = graph.model.SerializeToString()
    arrays = {f"input.{name}": array for name, array in graph.example.items()}
    arrays |= {f"output.{index}": array for index, array in enumerate(Graph(model)(**graph.example))}
    return {name + GRAPH_SUFFIX: model, name + SELF_TEST_SUFFIX: pack_arrays(arrays)}


def write_bundle(bundle: Bundle, path: Path) -> None:
    write_atomically(path, zipped(bundle))


def zipped(bundle: Bundle) -> bytes:
    buffer = io.BytesIO()
    members = {MANIFEST: bundle.manifest.model_dump_json(indent=1).encode(), **bundle.members}
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, _packing(content))
    return buffer.getvalue()


def _packing(content: bytes) -> int:
    """Weights hardly shrink, and unpacking them would take a tenth of every start."""
    shrinks = len(zlib.compress(content, 1)) < _WORTH_PACKING_SHARE * len(content)
    return zipfile.ZIP_DEFLATED if shrinks else zipfile.ZIP_STORED


def _place_in_registry(task: FittedTask) -> int:
    if task.name not in TASKS:
        raise InputError(task.name, "this roomseer has no such task", "Use the version that trained it")
    return list(TASKS).index(task.name)


def _check_networks(task: FittedTask, base: Bundle) -> None:
    for name in NETWORKS_OF_FEATURES.get(task.entry.features, ()):
        if not base.has_graph(name):
            remedy = (
                "Give the --base that it was trained with, or set ROOMSEER_NETWORKS to a folder that has it"
            )
            raise InputError(task.name, f"was trained on {name}, which the base lacks", remedy)


def _check_layers(tasks: Mapping[str, FittedTask]) -> None:
    for upper in tasks.values():
        for lower, classes in upper.entry.inputs.items():
            known = tasks[lower].entry.labels if lower in tasks else []
            if lost := [name for name in classes if name not in known]:
                raise InputError(
                    upper.name,
                    f"reads {', '.join(lost)} from `{lower}`, which the new bundle would lack",
                    "Keep those classes: give the --base that it was trained with, and no --replace",
                )
        for lower, embedding in upper.entry.settings.get("reads_embeddings", {}).items():
            if lower not in tasks or tasks[lower].entry.settings["embedding"] != embedding:
                cause = f"was trained on another embedding of `{lower}` than the new bundle's"
                raise InputError(
                    upper.name, cause, f"Train `{upper.name}` with --base set to a bundle that has it"
                )
