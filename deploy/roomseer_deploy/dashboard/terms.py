"""How a site's dashboard was last started: how long it keeps what, and whom it lets in.

These are options of its command, so a dashboard records them as it starts, for `privacy` and `test-alert`.
"""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.storage import write_private
from roomseer_edge.core.errors import InputError


class DashboardTerms(BaseModel):
    """The contents of `dashboard/terms.json`."""

    v: Literal[1] = 1
    keep_days: int
    keep_months: int | None
    needs_token: bool
    has_webhook_variable: bool = False
    """Whether its environment names a webhook, which no other process can tell."""


def record_terms(site: Site, terms: DashboardTerms) -> None:
    """A full disk does not stop a dashboard. The terms are then unknown, rather than those of before."""
    try:
        write_private(_path(site), terms.model_dump_json())
    except (InputError, OSError):
        with suppress(OSError):
            _path(site).unlink()


def recorded_terms(site: Site) -> DashboardTerms | None:
    try:
        return DashboardTerms.model_validate_json(_path(site).read_bytes())
    except (OSError, ValueError):
        return None


def _path(site: Site) -> Path:
    return site.dashboard_folder / "terms.json"
