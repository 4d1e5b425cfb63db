"""The tables of the routes' file, as they are written."""

from collections import Counter
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from roomseer_edge.config.hours import Hours
from roomseer_edge.config.strict import Table, as_list
from roomseer_edge.core.messages import printable

FaultKind = Literal["silence", "problems", "broker"]


def _is_no_url(text: str) -> str:
    """Errors and the page quote names."""
    if "://" in text:
        raise ValueError("is no name. Write a URL only after `url =`")
    return text.strip()


Word = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_is_no_url)]
Words = Annotated[tuple[Word, ...], BeforeValidator(as_list)]


class ChoiceTable(Table):
    """Some rules in some rooms. What is left out limits nothing."""

    rooms: Words = Field(default=(), min_length=1)
    floors: Words = Field(default=(), min_length=1)
    rules: Words | None = None


class RouteTable(ChoiceTable):
    """One `[[routes]]`."""

    name: Annotated[Word, AfterValidator(printable)]
    url: str | None = Field(default=None, repr=False)
    webhook: str | None = Field(default=None, repr=False)
    hours: Hours | None = None
    faults: Annotated[tuple[FaultKind, ...], BeforeValidator(as_list)] = ()

    @model_validator(mode="before")
    @classmethod
    def _spell_out_faults(cls, fields: Any) -> Any:
        """A route has them unless it names rules. A route for some rooms hears only of those."""
        if not isinstance(fields, dict):
            return fields
        faults = fields.get("faults", "rules" not in fields)
        if faults is True:
            faults = ["silence", "problems", *["broker"] * (not fields.keys() & {"rooms", "floors"})]
        return fields | {"faults": faults or []}

    @model_validator(mode="after")
    def _leads_somewhere(self) -> "RouteTable":
        if (self.url is None) == (self.webhook is None):
            raise ValueError("a route has one destination. Give either `url` or `webhook`")
        if self.rules == () and not self.faults:
            raise ValueError("it takes nothing. Name some `rules`, or write `faults = true`")
        return self


class RoutesFile(Table):
    """The whole file."""

    version: Literal[1] = 1
    routes: tuple[RouteTable, ...] = ()
    page_only: tuple[ChoiceTable, ...] = ()
    """Alerts that are meant to have no route."""

    @classmethod
    def _remedy_for_unknown(cls, key: str) -> str:
        if key in RouteTable.model_fields:
            return "Put a line [[routes]] above it"
        return super()._remedy_for_unknown(key)

    @model_validator(mode="after")
    def _names_differ(self) -> "RoutesFile":
        for name, count in Counter(route.name for route in self.routes).items():
            if count > 1:
                raise ValueError(f"two routes are named {name}. Rename one")
        return self
