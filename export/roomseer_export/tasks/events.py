"""`events`: under `<type>/`, a DDIOMM and any media HMMs of the event's own."""

from collections.abc import Mapping

from roomseer_edge.bundle.manifest import TaskEntry
from roomseer_edge.core.errors import InputError
from roomseer_edge.tasks.events.detector import FEATURES, EventModel
from roomseer_export.fitted import FittedTask, Tables, nest, under
from roomseer_export.graphs.builder import ExportedGraph
from roomseer_export.graphs.classifier import classifier_graph
from roomseer_export.graphs.ddiomm import ddiomm_graph
from roomseer_export.graphs.hmm_bank import hmm_bank_graph

FittedEvent = tuple[EventModel, Tables]


def assemble(events: Mapping[str, FittedEvent], sound_embedding: str | None, card: str) -> FittedTask:
    cues = [cue for model, _ in events.values() for cue in model.cues]
    inputs: dict[str, list[str]] = {
        task: sorted({cue.label for cue in cues if cue.task == task and not cue.has_own_graph})
        for task in sorted({cue.task for cue in cues})
    }
    reads_embedding = any(cue.task == "sounds" and cue.has_own_graph for cue in cues)
    settings = {
        "events": {name: model.model_dump(exclude_defaults=True) for name, (model, _) in events.items()},
        "reads_embeddings": {"sounds": sound_embedding} if reads_embedding else {},
    }
    tables = {key: table for name, (_, own) in events.items() for key, table in nest(name, own).items()}
    entry = TaskEntry(labels=sorted(events), features=FEATURES, inputs=inputs, settings=settings)
    return FittedTask("events", entry, tables, card)


def own_bank_graph(tables: Tables) -> ExportedGraph:
    return hmm_bank_graph([under("event", tables), under("rest", tables)])


def graphs(task: FittedTask) -> dict[str, ExportedGraph]:
    exported = {}
    for name, (model, tables) in _events(task).items():
        exported[f"{name}/ddiomm"] = ddiomm_graph(tables["transitions"])
        for cue in model.cues:
            if cue.has_own_hmm:
                exported[f"{name}/{cue.task}"] = own_bank_graph(under(cue.task, tables))
            elif cue.has_own_graph:
                own = under(cue.task, tables)
                exported[f"{name}/{cue.task}"] = classifier_graph(own, int(own["feature_count"]))
    return exported


def merge(base: FittedTask, trained: FittedTask) -> FittedTask:
    _check_senses(_events(base), _events(trained))
    kept = {name: event for name, event in _events(base).items() if name not in trained.entry.labels}
    if not kept:
        return trained
    parts = (assemble(kept, base.sound_embedding, base.card), trained)
    embeddings = {part.sound_embedding for part in parts} - {None}
    if len(embeddings) > 1:
        remedy = "Train with --base set to the same bundle, or export with --replace"
        raise InputError("events", "was trained on another sound embedding than the base's events", remedy)
    card = f"{trained.card}\n\nThe remaining events come from the base:\n\n{base.card}"
    return assemble(kept | _events(trained), next(iter(embeddings), None), card)


def _check_senses(base: Mapping[str, FittedEvent], trained: Mapping[str, FittedEvent]) -> None:
    """A door slam retrained on silent video would quietly stop alerting on the sound of one."""
    for name in sorted(base.keys() & trained.keys()):
        before, after = ({cue.task for cue in events[name][0].cues} for events in (base, trained))
        if lost := before - after:
            remedy = "Train it on recordings that show it there too, give it another name, or use --replace"
            raise InputError(f"event {name}", f"would no longer read `{lost.pop()}`", remedy)


def _events(task: FittedTask) -> dict[str, FittedEvent]:
    models = task.entry.settings["events"]
    return {
        name: (EventModel.model_validate(model), under(name, task.tables)) for name, model in models.items()
    }
