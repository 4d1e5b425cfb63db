"""The site's `known_hosts`: the SSH host keys by which it recognises each device."""

from collections.abc import Sequence

from roomseer_deploy.site.folder import Site
from roomseer_edge.core.files import read_text, write_atomically

KNOWN_HOSTS = "known_hosts"


def host_alias(name: str) -> str:
    return name.lower()


def pinned_host_keys(site: Site, name: str) -> list[str]:
    entries = (line.partition(" ") for line in _lines(site))
    return [key for alias, _, key in entries if alias == host_alias(name)]


def pin_host_keys(site: Site, name: str, keys: Sequence[str]) -> None:
    """Earlier keys stay, since the card that goes into the room may be the one flashed before."""
    known = pinned_host_keys(site, name)
    _write(site, [*_lines(site), *(f"{host_alias(name)} {key}" for key in keys if key not in known)])


def drop_host_keys(site: Site, name: str) -> None:
    """The site then logs in to no machine under this name, until one is flashed."""
    if pinned_host_keys(site, name):
        _write(site, [line for line in _lines(site) if line.partition(" ")[0] != host_alias(name)])


def _lines(site: Site) -> list[str]:
    path = site.folder / KNOWN_HOSTS
    return read_text(path).splitlines() if path.exists() else []


def _write(site: Site, lines: Sequence[str]) -> None:
    write_atomically(site.folder / KNOWN_HOSTS, "".join(f"{line}\n" for line in lines).encode())
