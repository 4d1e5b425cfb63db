"""A printable sheet with a label for each room's card and case. It holds no secret."""

from collections.abc import Sequence
from pathlib import Path

from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.room_details import room_details
from roomseer_deploy.templating import html_templates
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import write_atomically

LABELS_FILE = "labels.html"

_GENERATOR = "roomseer flash"
_TEMPLATES = html_templates("roomseer_deploy.flash")


def write_labels(site: Site, names: Sequence[str], path: Path) -> None:
    if path.exists() and not (path.is_file() and f'content="{_GENERATOR}"'.encode() in path.read_bytes()):
        raise InputError(path, "is there already, and is no sheet of labels", "Name another with --labels")
    rooms = [room_details(site, name) for name in names]
    template = _TEMPLATES.get_template(LABELS_FILE)
    sheet = template.render(generator=_GENERATOR, site_name=site.name, rooms=rooms)
    write_atomically(path, sheet.encode())
