"""Reads and writes those settings of a `device.toml` that the list of rooms can give.

In memory, the Wi-Fi's password stands in place of its file, and the rules are a table by name.
"""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Table, Whitespace

from roomseer_deploy.site.cells import SETTING_COLUMNS
from roomseer_deploy.site.merging import Settings, without_none
from roomseer_deploy.site.rule_files import Rules, by_name
from roomseer_deploy.site.storage import Files, set_values
from roomseer_edge.core.files import read_text

WIFI_PASSWORD_FILE = "wifi.password"


def read_listed(fields: dict[str, Any], folder: Path) -> Settings:
    """From the keys of the `device.toml` in this folder."""
    settings = {key: fields.get(key) for key in SETTING_COLUMNS} | {"rules": by_name(fields.get("rules", ()))}
    if (file := fields.get("wifi_password_file")) and (folder / file).is_file():
        settings["wifi_password"] = read_text(folder / file).strip("\r\n")
    return without_none(settings)


def write_listed(document: tomlkit.TOMLDocument, settings: Settings, keys: Collection[str]) -> Files:
    """Put these of the settings into the document. Returns the files that go with them."""
    files: Files = {}
    for key in keys:
        value = settings.get(key)
        if key == "rules":
            _set_rules(document, settings["rules"])
        elif key == "wifi_password":
            set_values(document, {"wifi_password_file": value and WIFI_PASSWORD_FILE})
            files[WIFI_PASSWORD_FILE] = value and f"{value}\n"
        else:
            set_values(document, {key: value})
    return files


def _set_rules(document: tomlkit.TOMLDocument, rules: Rules) -> None:
    """A rule that stays keeps its place. A comment is lost only with the rule that it stands in."""
    written = document.setdefault("rules", tomlkit.aot())
    unwritten, between = dict(rules), ""
    for table in list(written):
        tail = _cut_tail(table) if isinstance(table, Table) else ""
        if rule := unwritten.pop(str(table["name"]), None):
            set_values(table, dict.fromkeys(table) | rule)
            table.trivia.indent = between + table.trivia.indent
            between = tail
        else:
            written.remove(table)
            between += tail
    written.extend(unwritten.values())

    below = Whitespace(between, fixed=True)
    if not rules:
        place = [key and key.key for key, _ in document.body].index("rules")
        del document["rules"]
        document.body[place] = None, below
    elif between:
        written[-1].add(below)


def _cut_tail(table: Table) -> str:
    """The comments and blank lines at its end. tomlkit counts them to it, but they head what comes next."""
    body, tail = table.value.body, ""
    while body[-1][0] is None:
        tail = body.pop()[1].as_string() + tail
    return tail
