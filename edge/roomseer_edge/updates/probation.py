"""Whether a bundle is too slow for its board. Time counts only while the device senses."""

from dataclasses import dataclass

from roomseer_edge.config.strict import Table

PACE_WINDOW_S = 30.0
BUSY_SHARE, STARVED_FPS = 0.8, 1.0


@dataclass(frozen=True)
class Work:
    """The time that the pipeline spent on one chunk, and the frames that it analysed."""

    elapsed_s: float
    cpu_s: float
    frames: int


class Baseline(Table):
    """How the previous bundle performed, so that a new one is not blamed for a slow board."""

    alerts: int = 0
    """Not read. Released ledgers have it."""
    is_swamped: bool = False


class Performance:
    """Measures a running bundle's CPU load, to tell if it does worse than a `Baseline`."""

    def __init__(self) -> None:
        self.sensed_s = self._window_start_s = 0.0
        self._cpu_s, self._frames = 0.0, 0
        self._is_swamped = False

    @property
    def baseline(self) -> Baseline:
        return Baseline(
            is_swamped=self._is_swamped if self._window_start_s else self._was_swamped_for(self.sensed_s)
        )

    def note(self, work: Work) -> None:
        self.sensed_s += work.elapsed_s
        self._cpu_s, self._frames = self._cpu_s + work.cpu_s, self._frames + work.frames
        if (span_s := self.sensed_s - self._window_start_s) >= PACE_WINDOW_S:
            self._is_swamped = self._was_swamped_for(span_s)
            self._window_start_s, self._cpu_s, self._frames = self.sensed_s, 0.0, 0

    def regression_from(self, before: Baseline) -> str | None:
        if self._is_swamped and not before.is_swamped:
            return "it was too slow for this board"
        return None

    def _was_swamped_for(self, span_s: float) -> bool:
        # A busy board drops frames, which is fine until hardly any are left or the sound backs up.
        is_starved = self._cpu_s > BUSY_SHARE * span_s and self._frames < STARVED_FPS * span_s
        return is_starved or self._cpu_s > 1.1 * span_s
