"""What `doctor` reports."""

from dataclasses import dataclass
from typing import Literal

Verdict = Literal["ok", "warning", "failed"]


@dataclass(frozen=True)
class Finding:
    """The outcome of one of `doctor`'s checks."""

    check: str
    verdict: Verdict
    detail: str
    remedy: str = ""

    @classmethod
    def of_problem(cls, check: str, verdict: Verdict, problem: str) -> "Finding":
        """From one of a running device's `problems`, whose remedy follows a full stop or a semicolon."""
        cause, _, remedy = problem.rstrip(".").partition(". " if ". " in problem else "; ")
        remedy = remedy or "Check its cable; the device reopens it by itself"
        return cls(check, verdict, cause, remedy[0].upper() + remedy[1:])
