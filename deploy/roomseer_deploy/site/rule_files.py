"""The rules that rooms share, in the site's `rules/`."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from pydantic import Field

from roomseer_deploy.site.folder import Site
from roomseer_edge.config.rules import WrittenRule
from roomseer_edge.config.strict import Table, suggestion
from roomseer_edge.config.toml import read_toml
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.spreadsheet import folded
from roomseer_edge.pipeline.rule_checks import check_rules

Rules = dict[str, dict[str, Any]]
"""The keys of each rule as they are written, by the rule's name."""


class _RuleFile(Table):
    rules: list[WrittenRule] = Field(default_factory=list)


class RuleFiles:
    """A site's rule files, of which each is read once."""

    def __init__(self, site: Site) -> None:
        self._paths = {folded(path.stem): path for path in sorted(site.rules_folder.glob("[!.]*.toml"))}
        self._read: dict[str, Rules] = {}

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
        if stem not in self._read:
            fields = read_toml(path := self._paths[stem])
            check_rules(_RuleFile.checked(fields, path).rules, path)
            self._read[stem] = by_name(fields.get("rules", ()))
        return self._read[stem]


def by_name(rules: Iterable[dict[str, Any]]) -> Rules:
    return {str(rule["name"]): rule for rule in rules}
