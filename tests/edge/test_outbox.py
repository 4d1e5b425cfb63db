import resource
import signal
from contextlib import closing, contextmanager

import pytest

from roomseer_edge.errors import InputError
from roomseer_edge.mqtt.outbox import Outbox


def payloads(outbox):
    return [letter.payload for letter in outbox.after(0, 10_000)]


@contextmanager
def full_disk():
    """The kernel refuses every write to a file."""
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_it_serves_one_run_at_a_time(tmp_path):
    Outbox(tmp_path).close()
    with closing(Outbox(tmp_path)), pytest.raises(InputError, match="in use by another run"):
        Outbox(tmp_path)


def test_when_full_alerts_outlive_events_and_drops_are_counted(tmp_path):
    with closing(Outbox(tmp_path, max_letters=3)) as outbox:
        for name in ("alert 1", "event 1", "event 2", "alert 2"):
            outbox.add("topic", name, is_alert="alert" in name)
        assert payloads(outbox) == ["alert 1", "event 2", "alert 2"]
        for name in ("alert 3", "event 3", "alert 4"):
            outbox.add("topic", name, is_alert="alert" in name)
    with closing(Outbox(tmp_path)) as reopened:
        assert (payloads(reopened), reopened.dropped) == (["alert 2", "alert 3", "alert 4"], 4)


def test_a_full_disk_loses_nothing_once_it_has_room_again(tmp_path):
    with closing(Outbox(tmp_path)) as outbox:
        for name in ("sent", "before"):
            outbox.add("topic", name, is_alert=True)
    with full_disk():
        outbox = Outbox(tmp_path)
        outbox.add("topic", "during", is_alert=True)
        outbox.remove(1)
        meanwhile = payloads(outbox), outbox.is_on_disk
    outbox.close()
    assert meanwhile == (["before", "during"], False)
    with closing(Outbox(tmp_path)) as reopened:
        assert payloads(reopened) == ["before", "during"]


@pytest.mark.parametrize(("damaged_from_share", "some_survive"), [(0, False), (0.8, True)])
def test_a_damaged_outbox_is_set_aside_and_what_can_be_read_is_kept(
    tmp_path, caplog, damaged_from_share, some_survive
):
    written = [f"{number:0400}" for number in range(100)]
    with closing(Outbox(tmp_path)) as outbox:
        for payload in written:
            outbox.add("topic", payload, is_alert=True)
    content = outbox.path.read_bytes()
    outbox.path.write_bytes(content[: int(damaged_from_share * len(content))].ljust(len(content), b"\xff"))
    with closing(Outbox(tmp_path)) as outbox:
        saved = payloads(outbox)
        outbox.add("topic", "new", is_alert=True)
        assert payloads(outbox) == [*written[: len(saved)], "new"]
    assert bool(saved) == some_survive
    assert "was damaged" in caplog.text
    assert len(list(tmp_path.glob("outbox-damaged-*"))) == 1
