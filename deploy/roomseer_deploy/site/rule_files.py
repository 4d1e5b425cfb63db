"""The rules that rooms share, in the site's `rules/`."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import Field

from roomseer_deploy.site.folder import Site
from roomseer_edge.config.rules import WrittenRule
from roomseer_edge.config.strict import Table, suggestion
from roomseer_edge.config.toml import read_toml
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.spreadsheet import folded
from roomseer_edge.core.stamps import Stamp, stamp_of
from roomseer_edge.pipeline.rule_checks import check_rules

Rules = dict[str, dict[str, Any]]
"""The keys of each rule as they are written, by the rule's name."""


class _RuleFile(Table):
    rules: list[WrittenRule] = Field(default_factory=list)


class RuleFiles:
    """A site's rule files, by their names."""

    def __init__(self, site: Site) -> None:
        self._paths = {folded(path.stem): path for path in sorted(site.rules_folder.glob("[!.]*.toml"))}

    def named(self, words: Iterable[str]) -> Rules:
        """Those of these files. Of two rules with one name, the later counts."""
        return {name: rule for word in words for name, rule in self._rules_of(word).items()}

    def holds(self, rule: dict[str, Any]) -> bool:
        """Whether any file has this very rule."""
        for word in self._paths:
            with suppress(InputError):  # a draft that no room uses
                if rule in self._rules_of(word).values():
                    return True
        return False

    def _rules_of(self, word: str) -> Rules:
        stem = folded(word).removesuffix(".toml")
        if stem not in self._paths:
            remedy = suggestion(word, self._paths) if self._paths else "Write its [[rules]] in that file"
            raise ValueError(f"there is no rules/{word}.toml. {remedy}")
        return _read(self._paths[stem], stamp_of(self._paths[stem]))


@lru_cache(maxsize=256)
def _read(path: Path, stamp: Stamp) -> Rules:
    """Many rooms share a file, so it is read again only once it has changed."""
    fields = read_toml(path)
    check_rules(_RuleFile.checked(fields, path).rules, path)
    return by_name(fields.get("rules", ()))


def by_name(rules: Iterable[dict[str, Any]]) -> Rules:
    return {str(rule["name"]): rule for rule in rules}
