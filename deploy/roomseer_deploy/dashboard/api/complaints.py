"""What is wrong with a request, in plain words."""

from fastapi.exceptions import RequestValidationError

_FAULTS = {
    "missing": "is missing",
    "bool": "must be true or false",
    "date": "must be a real day, written as YYYY-MM-DD",
    "float": "must be a number",
    "finite": "must be a number",
    "int": "must be a whole number",
    "json": "is not valid JSON",
    "model": "must be a JSON object",
    "literal": "must be {expected}",
    "greater_than_equal": "must be {ge} or {more}",
    "less_than_equal": "must be {le} or {less}",
    "string_too_short": "is too short",
    "string_too_long": "may have at most {max_length} characters",
    "string_type": "must be text",
    "too_long": "may have at most {max_length} values",
}
"""By how the name of pydantic's type of error begins."""


def complaint(error: RequestValidationError) -> str:
    """A sentence on the first fault. A validator's own ValueError is taken to be one."""
    first = error.errors()[0]
    context = first.get("ctx", {})
    if first["type"] == "value_error":
        return str(context["error"])
    names = [part for part in first["loc"][1:] if isinstance(part, str)]
    fault = next((text for kind, text in _FAULTS.items() if first["type"].startswith(kind)), "is not valid")
    is_day = not isinstance(context.get("ge", context.get("le", 0)), int | float)
    more, less = ("later", "earlier") if is_day else ("more", "less")
    subject = f"“{names[-1]}”" if names else "The request"
    return f"{subject} {fault.format(more=more, less=less, **context)}."
