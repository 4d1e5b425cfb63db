"""Tables that refuse what they do not know, and say what was probably meant."""

import difflib
import re
from collections.abc import Collection
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from roomseer_edge.core.errors import InputError

TableType = TypeVar("TableType", bound="Table")


def is_name(text: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", text))


def _is_one_topic_level(name: str) -> str:
    if not is_name(name):
        raise ValueError("a name is up to 64 letters, digits, hyphens and underscores")
    return name


Name = Annotated[str, AfterValidator(_is_one_topic_level)]


def as_list(written: Any) -> Any:
    """For a key that takes one value or several."""
    return written if isinstance(written, list | tuple) else [written]


class Table(BaseModel):
    """A TOML or JSON table that refuses unknown keys.

    A validator raises ValueError("cause") or ValueError("cause. Remedy").
    """

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _has_no_unknown_key(cls, fields: Any) -> Any:
        for key in fields if isinstance(fields, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key}. {cls._remedy_for_unknown(key)}")
        return fields

    @classmethod
    def _remedy_for_unknown(cls, key: str) -> str:
        return suggestion(key, cls.model_fields)

    @classmethod
    def checked(cls: type[TableType], fields: dict[str, Any], origin: object) -> TableType:
        try:
            return cls.model_validate(fields)
        except ValidationError as invalid:
            error = invalid.errors()[0]
        place = " ".join(f"#{part + 1}" if isinstance(part, int) else part for part in error["loc"])
        cause, _, remedy = error["msg"].removeprefix("Value error, ").partition(". ")
        raise InputError(origin, f"{place}: {cause}" if place else cause, remedy or "Correct it")


def as_input_error(origin: object, error: ValueError) -> InputError:
    """From a ValueError("cause. Remedy") that was raised outside a table."""
    return InputError(origin, *str(error).rsplit(". ", 1))


def suggestion(word: str, known: Collection[str]) -> str:
    similar = difflib.get_close_matches(word.lower(), known, n=1)
    return f"Write {similar[0]}" if similar else f"Choose from {', '.join(known)}"
