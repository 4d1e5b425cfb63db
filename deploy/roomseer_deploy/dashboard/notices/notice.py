"""A notice: one message for people, about an alert or a fault."""

from dataclasses import dataclass
from datetime import datetime

from roomseer_deploy.history.alerts import LATE_S
from roomseer_edge.core.messages import Payload

TEST_RULE = "test"


@dataclass(frozen=True)
class Notice:
    """What there is to tell. Whether it is late is only known when it is sent."""

    text: str
    """Plain, on one line, and with devices' words in it: each sender keeps it from becoming markup."""
    when: str | None
    """Such as "raised Mon 01 Jun 09:02 CEST". In a notice that 0.1.0 queued, `text` may have said so."""
    about: Payload
    """The same for programs."""
    queued_s: float

    @property
    def key(self) -> str:
        return str(self.about["id"])

    @property
    def device(self) -> str | None:
        """The room that it is about, if it is about exactly one."""
        devices: list[str] = self.about.get("devices", [])
        return devices[0] if len(devices) == 1 else None

    @property
    def is_test(self) -> bool:
        return bool(self.about.get("alert", {}).get("rule") == TEST_RULE)

    @property
    def dated_text(self) -> str:
        return f"{self.text} ({self.when})" if self.when else self.text

    def is_late(self, now_s: float) -> bool:
        time_s = datetime.fromisoformat(self.about["time"].replace("Z", "+00:00")).timestamp()
        return bool(self.about.get("alert", {}).get("late")) or now_s - time_s > LATE_S

    def line(self, now_s: float, is_always_dated: bool = False) -> str:
        """As it reads when it is sent at that time."""
        text = self.dated_text if is_always_dated else self.text
        if self.when and self.is_late(now_s):
            text = f"{self.text} (delivered late; {self.when})"
        return f"{self.about['site']} · {text}"
