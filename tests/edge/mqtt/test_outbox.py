import errno
import json
import os
import random
import resource
import shutil
import signal
import zlib
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from roomseer_edge.core.errors import InputError
from roomseer_edge.mqtt import journal, outbox_file
from roomseer_edge.mqtt import outbox as outbox_module
from roomseer_edge.mqtt.outbox import Outbox
from support.needs import need

ALERTS, KNOCKS = "roomseer/s/d/alerts", "roomseer/s/d/events/knock"


def add(outbox, *ids, padding=0):
    """`padding` is a number of bytes that do not compress."""
    payloads = [{"id": id, "x": random.Random(id).randbytes(padding).hex()} for id in ids]
    return [outbox.add(KNOCKS if "event" in str(one["id"]) else ALERTS, one) for one in payloads]


def ids(outbox):
    return [json.loads(letter.payload)["id"] for letter in outbox]


def ids_in(folder):
    with closing(Outbox(folder)) as outbox:
        return ids(outbox)


def after_a_crash(outbox):
    """A copy of the state folder as it is now, without the outbox's goodbye."""
    folder = outbox.path.parent
    return shutil.copytree(folder, folder.with_name(f"{folder.name}-crashed"))


@pytest.fixture
def state(tmp_path):
    return tmp_path / "outbox"


@pytest.fixture
def always_due(monkeypatch):
    monkeypatch.setattr(outbox_module, "TIDY_WITHIN_S", 0)
    monkeypatch.setattr(outbox_module, "RETRY_DISK_S", 0)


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


def test_it_serves_one_run_at_a_time(state):
    Outbox(state).close()
    with closing(Outbox(state)), pytest.raises(InputError, match="in use by another run"):
        Outbox(state)


def test_a_file_for_a_folder_and_a_newer_format_are_refused(state, monkeypatch):
    Outbox(state).close()
    with pytest.raises(InputError, match="is not a folder"):
        Outbox(state / "outbox.sqlite")
    with monkeypatch.context() as patch, closing(Outbox(state)) as outbox:
        patch.setattr(outbox_file, "FORMAT_VERSION", 99)
        add(outbox, 1)
    with pytest.raises(InputError, match="newer roomseer"):
        Outbox(state)


def test_when_full_alerts_outlive_events_and_drops_are_counted(state, caplog):
    with closing(Outbox(state, max_letters=3)) as outbox:
        add(outbox, "alert 1", "event 1", "event 2", "alert 2")
        assert ids(outbox) == ["alert 1", "event 2", "alert 2"]
        add(outbox, "alert 3", "event 3", "alert 4")
        assert "is full" in outbox.fault
    with closing(Outbox(state)) as reopened:
        assert (ids(reopened), reopened.dropped) == (["alert 2", "alert 3", "alert 4"], 4)
    assert caplog.text.count("is full") == 1


def test_a_delivered_letter_leaves_the_disk_in_time(state, always_due):
    with closing(Outbox(state)) as outbox:
        first, _ = add(outbox, 1, 2)
        outbox.remove(first.number)
        outbox.save_if_due()
        assert ids_in(after_a_crash(outbox)) == [2]


def test_a_crash_does_not_repeat_a_delivered_backlog(state):
    with closing(Outbox(state)) as outbox:
        for letter in add(outbox, *range(30)):
            outbox.remove(letter.number)
        outbox.save_if_due()
        assert ids_in(after_a_crash(outbox)) == []


def test_the_next_run_closes_events_left_open(state):
    start = {"id": "b", "phase": "start", "t": 4.0, "duration_s": 1.5, "time": "then"}
    with closing(Outbox(state)) as outbox:
        for payload in ({**start, "id": "a"}, start, {**start, "id": "a", "phase": "end"}):
            outbox.remove(outbox.add(KNOCKS, payload).number)
        add(outbox, "alert")
        crashed = after_a_crash(outbox)
    for _ in range(2):  # the end is owed once, however many runs fail to deliver it
        with closing(Outbox(crashed)) as outbox:
            _, end = outbox
    assert end.topic == KNOCKS
    assert json.loads(end.payload) == {**start, "phase": "end", "t": 5.5, "interrupted": True}


def test_the_sd_card_fills(state, caplog, always_due):
    with closing(Outbox(state)) as outbox:
        sent, _ = add(outbox, "sent", "before")
        with full_disk():
            add(outbox, "during 1", "during 2")
            outbox.remove(sent.number)
            outbox.save_if_due()
        assert ids(outbox) == ["before", "during 1", "during 2"]
        assert "Messages wait in memory" in outbox.fault
        outbox.save_if_due()
        assert outbox.fault is None
        assert ids_in(after_a_crash(outbox)) == ["before", "during 1", "during 2"]
    assert caplog.text.count("cannot be written") == 1


def test_hundreds_of_alerts_fit_in_the_room_that_was_taken_at_the_start(state):
    def sizes():
        return {path.name: path.stat().st_size for path in state.iterdir()}

    Outbox(state, takes_headroom=True).close()
    with closing(Outbox(state, takes_headroom=True)) as outbox:
        at_the_start = sizes()
        for letter in add(outbox, *range(300), padding=400)[:150]:
            outbox.confirm(letter.number, was_late=False)
        assert sizes() == at_the_start


def test_no_room_is_taken_where_that_would_fill_the_disk(state, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=4_000_000))
    with closing(Outbox(state, takes_headroom=True)):
        assert sum(path.stat().st_size for path in state.iterdir()) < 500_000


def test_the_journal_outlasts_a_crash_and_is_bounded_in_number_and_in_time(state, monkeypatch):
    def journal_in(folder):
        with closing(Outbox(folder)) as outbox:
            return ids(outbox), [each.alert_id for each in outbox.journal]

    monkeypatch.setattr(journal, "MAX_DELIVERIES", 3)
    with closing(Outbox(state)) as outbox:
        for letter in add(outbox, 1, 2, "event", 3, 4, 5)[:-1]:
            outbox.confirm(letter.number, was_late=False)
        assert journal_in(after_a_crash(outbox)) == ([5], ["2", "3", "4"])
        monkeypatch.setattr(journal, "KEPT_S", -1)
        outbox.save_if_due()
    assert journal_in(state) == ([5], [])


def test_what_is_erased_is_in_no_file_and_the_outbox_goes_on(state):
    with closing(Outbox(state)) as outbox:
        delivered, waiting = add(outbox, 1, 2, padding=100)
        outbox.confirm(delivered.number, was_late=False)
        (state / "outbox-damaged.sqlite").write_bytes(outbox.path.read_bytes())
        stored = zlib.compress(f"{waiting.topic}\n{waiting.payload}".encode())
        assert any(stored in path.read_bytes() for path in state.iterdir())

        assert outbox.erase() == 2
        assert not any(stored in path.read_bytes() for path in state.iterdir())
        assert not (state / "outbox-damaged.sqlite").exists()
        outbox.confirm(waiting.number, was_late=False)  # it was on its way
        add(outbox, 3)
    with closing(Outbox(state)) as outbox:
        assert (ids(outbox), list(outbox.journal)) == ([3], [])


@pytest.mark.parametrize("earlier", [[], ["before"]])
def test_it_starts_on_a_full_disk(state, earlier):
    if earlier:
        with closing(Outbox(state)) as outbox:
            add(outbox, *earlier)
    with full_disk():
        outbox = Outbox(state)
        add(outbox, "during")
    assert ids(outbox) == [*earlier, "during"]
    assert "cannot be written" in outbox.fault
    outbox.close()
    assert ids_in(state) == [*earlier, "during"]


def test_a_folder_that_is_out_of_reach_at_the_start_keeps_its_letters_and_their_order(state, monkeypatch):
    def no_space(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with closing(Outbox(state)) as outbox:
        add(outbox, "before 1", "before 2")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "mkdir", no_space)
        outbox = Outbox(state)
    add(outbox, "during")
    assert "No space left on device" in outbox.fault
    outbox.close()
    with closing(Outbox(state)) as outbox:
        add(outbox, "after")
    assert ids_in(state) == ["before 1", "before 2", "during", "after"]


@pytest.mark.parametrize(
    ("damage", "fewest_saved"),
    [
        (lambda content: b"\xff" * len(content), 0),
        (lambda content: content[: len(content) // 2], 40),
        (lambda content: content[:20_480] + bytes(4096) + content[24_576:], 88),
        (lambda content: content[:20_400] + bytes([content[20_400] ^ 1]) + content[20_401:], 99),
    ],
    ids=["all", "cut short", "one block", "one byte"],
)
def test_a_damaged_outbox_is_set_aside_and_what_can_be_read_is_kept(state, caplog, damage, fewest_saved):
    with closing(Outbox(state)) as outbox:
        add(outbox, *range(100), padding=300)
    outbox.path.write_bytes(damage(outbox.path.read_bytes()))
    with closing(Outbox(state)) as outbox:
        saved = ids(outbox)
        assert f"{len(saved)} messages were saved" in outbox.fault
        add(outbox, "new")
    assert fewest_saved <= len(saved) < 100
    assert saved == sorted(set(saved))
    assert ids_in(state) == [*saved, "new"]
    assert caplog.text.count("was damaged") == 1
    assert (state / "outbox-damaged.sqlite").exists()


def test_no_damage_stops_the_start_or_invents_a_letter(state):
    with closing(Outbox(state)) as outbox:
        written = {(letter.topic, letter.payload) for letter in add(outbox, *range(10), padding=300)}
    content, rng = outbox.path.read_bytes(), random.Random(0)
    for _ in range(int(os.environ.get("TRIALS", 40))):
        damaged = bytearray(content)
        for _ in range(rng.choice([1, 5, 50])):
            damaged[rng.randrange(rng.choice([100, 2048, len(content)]))] = rng.randrange(256)
        outbox.path.write_bytes(damaged)
        with closing(Outbox(state)) as outbox:
            assert {(letter.topic, letter.payload) for letter in outbox} <= written
            add(outbox, "new")
        assert ids_in(state)[-1] == "new"


@pytest.mark.parametrize("is_deleted", [False, True])
def test_damage_during_a_run_loses_nothing(state, is_deleted):
    with closing(Outbox(state)) as outbox:
        add(outbox, *range(50), padding=8000)  # more than SQLite caches
    with closing(Outbox(state)) as outbox:
        if is_deleted:
            shutil.rmtree(state)
        else:
            outbox.path.write_bytes(b"\xff" * outbox.path.stat().st_size)
        outbox.remove(1)
        add(outbox, 50)
    assert ids_in(state) == list(range(1, 51))


def test_a_message_costs_little_wear(state):
    def written_bytes():
        return int(dict(line.split(": ") for line in counters.read_text().splitlines())["wchar"])

    counters = Path("/proc/thread-self/io")
    need(counters.exists(), "this system does not count a thread's writes")
    with closing(Outbox(state)) as outbox:
        before = written_bytes()
        for number in range(100):
            outbox.remove(add(outbox, number, padding=200)[0].number)
        assert 200 < (written_bytes() - before) / 100 < 1200
