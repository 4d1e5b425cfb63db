"""The page's "Save and push": the regions go into `device.toml`, and from there to the room."""

from collections.abc import Collection
from typing import Literal

from pydantic import BaseModel, Field

from roomseer_deploy.fleet import plans
from roomseer_deploy.fleet.claim import held
from roomseer_deploy.fleet.rollout import Rollout
from roomseer_deploy.preview.regions import NOT_SAVED, Layout, NamedRegion, with_regions, write_regions
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.refreshing import refresh, wanted_config
from roomseer_edge.core.errors import FailureError, InputError
from roomseer_edge.core.messages import printable
from roomseer_edge.updates.instructions import SettingsInstruction
from roomseer_edge.updates.privacy import lost_protections, protections


class Edit(BaseModel):
    """What the page asks to have saved."""

    base: Layout
    """What it loaded. The file must still say the same."""
    regions: list[NamedRegion]
    agreed: list[str] = Field(default_factory=list)
    """The fingerprints of the protections that the user has agreed to give up."""


class SaveResult(BaseModel):
    """How far an edit got."""

    state: Literal["pushed", "asking", "failed"]
    message: str
    losses: list[str] = Field(default_factory=list)
    """When it is asking: the fingerprints to agree to."""
    saved: Layout | None = None
    """What the file says now, if it was written."""


def save_and_push(site: Site, name: str, edit: Edit) -> SaveResult:
    """An edit that cannot be saved is an InputError. One that cannot be pushed stays saved."""
    before = wanted_config(site, name)
    if Layout.of(before) != edit.base:
        cause = (
            "the regions or the rotation in the room's settings were changed after this page had loaded them"
        )
        raise InputError(NOT_SAVED, cause, "Choose Revert to load them again")
    after = with_regions(before, edit.regions)
    # Asked before the file is written, or a later `push --yes` would carry out what was declined here.
    lost = lost_protections(protections(before), after)
    if lost.keys() - edit.agreed:
        return _question(name, plans.loss_of(lost), lost)
    write_regions(site.device_config_path(name), before, after)
    saved = Layout.of(wanted_config(site, name))
    try:
        outcome = _push(site, name, edit.agreed)
    except (InputError, FailureError) as error:
        outcome = SaveResult(state="failed", message=f"Saved, but the push failed. {error}")
    return outcome.model_copy(update={"saved": saved})


def _push(site: Site, name: str, agreed: Collection[str]) -> SaveResult:
    transcript = _Transcript()
    for outcome in refresh(site, [name]).values():
        transcript.say(f"From the site's files: {'; '.join(outcome.lines)}.")
    with held(site, "settings") as fleet:
        (step,) = plans.push_settings(fleet, [name])
        assert isinstance(step.instruction, SettingsInstruction)
        # The device may have protections that the file had lost before this page was opened.
        if not set(step.instruction.lifted).issubset(agreed):
            return _question(name, step.loss, step.instruction.lifted)
        done = "Saved and pushed." if fleet.devices[name].is_online else "Saved, but not yet in force."
        Rollout(fleet, [step.instruction], transcript).run()
    return SaveResult(state="pushed", message=" ".join([done, *transcript.lines]))


def _question(name: str, loss: str, fingerprints: Collection[str]) -> SaveResult:
    return SaveResult(state="asking", message=plans.warning_of(name, loss), losses=[*fingerprints])


class _Transcript:
    """A rollout's display that keeps what it says."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def say(self, line: str) -> None:
        self.lines.append(printable(line))

    def show_progress(self, done: float, total: int, detail: str) -> None:
        """One room's settings take too few steps for a bar."""
