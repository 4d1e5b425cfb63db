"""What a step of the pipeline gives back, and how those who follow its work are shown it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.messages import Message
from roomseer_edge.core.readings import Moment

Tick = tuple[Moment, list[Message]]
"""A moment, with the messages that it gave."""


class Observer(Protocol):
    """Something that is shown the pipeline's output afterwards, and so may use files and clocks."""

    def add_frame(self, frame: Frame) -> None: ...

    def add_moment(self, moment: Moment, messages: list[Message]) -> None: ...


@dataclass(frozen=True)
class Output:
    """The messages of one step of the pipeline, with the frame and the moments behind them."""

    ticks: Sequence[Tick]
    later: Sequence[Message]
    """The messages that belong to no moment."""
    frame: Frame | None = None
    """After the privacy masks."""

    @property
    def messages(self) -> list[Message]:
        return [*(message for _, own in self.ticks for message in own), *self.later]

    def show_to(self, observers: Iterable[Observer]) -> None:
        for observer in observers:
            if self.frame:
                observer.add_frame(self.frame)
            for moment, messages in self.ticks:
                observer.add_moment(moment, messages)
