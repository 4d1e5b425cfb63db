"""Follows the rule files and the site's defaults, which can change without a new list of rooms."""

from collections.abc import Iterable, Iterator

from roomseer_deploy.site.derivation import DERIVED_FILE
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.merging import differences
from roomseer_deploy.site.revision import Reviser, Revision, RoomChange
from roomseer_deploy.site.storage import read_document, write_files
from roomseer_edge.config.device import Config
from roomseer_edge.config.strict import as_input_error
from roomseer_edge.config.toml import read_toml
from roomseer_edge.pipeline.rule_checks import checked_config


def refresh(site: Site, names: Iterable[str]) -> dict[str, RoomChange]:
    """Bring each room's `device.toml` up to date, or none if one cannot be. Returns what changed in each."""
    reviser, files, outcomes = Reviser(site), {}, {}
    for name in names:
        path = site.device_config_path(name)
        site.device_config(name)  # its message about a bad file is the clearest
        revision = _revision(reviser, site, name)
        news = list(_news(revision))
        if news or (path.with_name(DERIVED_FILE).exists() and revision.derivation != revision.former):
            document = read_document(path)
            files[path.parent] = revision.apply(document)
            checked_config(document.unwrap(), f"{path}, with its shared rules")
        if news:
            is_updated = bool(revision.changes)
            outcomes[name] = RoomChange("updated" if is_updated else "unchanged", news, is_updated)
    for folder, contents in files.items():
        write_files(folder, contents)
    return outcomes


def wanted_config(site: Site, name: str) -> Config:
    """A room's settings as the next push would send them. Nothing is written."""
    config, revision = site.device_config(name), _revision(Reviser(site), site, name)
    changed = {key: revision.revised.get(key) for key in revision.changed_keys}
    if "rules" in changed:
        changed["rules"] = list(revision.revised["rules"].values())
    fields = config.model_dump(exclude_unset=True) | changed
    kept = {key: value for key, value in fields.items() if value is not None and key in Config.model_fields}
    return checked_config(kept, site.device_config_path(name)) if changed else config


def _revision(reviser: Reviser, site: Site, name: str) -> Revision:
    path = site.device_config_path(name)
    try:
        return reviser.revise(path.parent, read_toml(path))
    except ValueError as error:
        raise as_input_error(name, error) from None


def _news(revision: Revision) -> Iterator[str]:
    """The changes, and each hand edit that has just kept one out."""
    yield from (change.as_change for change in revision.changes)
    moved = {each.path[:2] for each in differences(revision.former.settings, revision.derivation.settings)}
    yield from (edit.as_hand_edit for edit in revision.hand_edits if edit.path[:2] in moved)
