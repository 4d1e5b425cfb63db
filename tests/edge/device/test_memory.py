"""A device that runs for months must not keep the holes that frames leave in its heap."""

from roomseer_edge.config.device import Config
from roomseer_edge.core.chunks import Idle
from roomseer_edge.device import runtime


class Minutes:
    has_video = has_sound = False

    def __iter__(self):
        return map(Idle, range(200))


def test_freed_memory_is_given_back_once_a_minute(starter, tmp_path, monkeypatch):
    trims = []
    monkeypatch.setattr(runtime, "return_freed_memory", lambda: trims.append(1))
    job = runtime.Job(Config(state_dir=tmp_path), starter, set(), Minutes(), owns_process=False)
    runtime.run(job, lambda topic, payload: None)
    assert len(trims) == 3
