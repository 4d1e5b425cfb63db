"""A runtime with a bundle on probation, which plays a stream as fast as it can."""

import shutil
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.chunks import Frame, Idle, Sound
from roomseer_edge.device import runtime
from roomseer_edge.device.provision import provisioned
from roomseer_edge.pipeline.pipeline import Pipeline
from roomseer_edge.updates import storms
from roomseer_edge.updates.ledger import KeptBundle, Ledger, Outcome
from support.faulty_bundles import with_wrong_cue, without_event
from support.fleet import write_bundle
from support.media import mixed, room_noise, smoke_alarm, visit
from support.pipelines import blocks, filmed
from support.sites import make_site

STORM = "2: an alert storm, of 10 within 5 minutes"


class Stream(list):
    has_video = property(lambda self: any(isinstance(chunk, Frame) for chunk in self))
    has_sound = property(lambda self: any(isinstance(chunk, Sound) for chunk in self))


@pytest.fixture(scope="module")
def alarms():
    """Twelve, in a minute."""
    return Stream(
        blocks(mixed(room_noise(61), *[(1 + 5 * n, smoke_alarm(1.5)) for n in range(12)]), block_s=1)
    )


@pytest.fixture
def shadows(monkeypatch):
    """Each that is started."""
    started, fork = [], Pipeline.fork
    monkeypatch.setattr(Pipeline, "fork", lambda *given: started.append(fork(*given)) or started[-1])
    return started


@pytest.fixture
def good(tmp_path):
    return lambda version: write_bundle(tmp_path / f"{version}.zip", version)


def played(stream, old, new, rules=(), at_step=lambda device, step: None):
    """Its broker is not running."""
    folder = old.parent
    config = make_site(folder / "site", ["a"]).device_config("a")
    config = config.overridden(state_dir=folder / "state", rules=list(rules))
    ledger, kept = Ledger(folder / "state"), KeptBundle(id="0" * 32, version="2", serial=1, trial_s=3600)
    ledger.record("bundle", Outcome(serial=1, state="probation"), bundles=[kept])
    shutil.copy(new, ledger.bundle_path(kept.id))
    sent = []
    with provisioned(config, lambda: Bundle.read(old)) as provision, ExitStack() as stack:
        bundle = provision.bundle()
        tasks, broker = provision.tasks(config, bundle), config.broker_address()
        job = runtime.Job(config, bundle, tasks, stream, broker, provision=provision)
        device = runtime.Device(job, lambda topic, payload: sent.append((topic, payload)), stack)
        for step, _ in enumerate(device.steps()):
            at_step(device, step)
    return SimpleNamespace(
        reason=provision.ledger.outcome("bundle").reason,
        events=[each for topic, each in sent if "/events/" in topic and each["phase"] == "start"],
    )


def test_real_alerts_are_no_storm_and_the_previous_bundle_only_listens(alarms, good, shadows):
    result = played(alarms, good("1"), good("2"))
    assert result.reason == ""
    assert [event["bundle"] for event in result.events if event["type"] == "alarm"] == ["2"] * 12
    assert [shadow.tasks for shadow in shadows] == [{"sounds", "events"}]


def test_invented_alerts_are_a_storm_even_among_real_ones(alarms, good, tmp_path):
    inventive = with_wrong_cue(tmp_path / "2.zip", "2", "glass_break", "alarm")
    assert played(alarms, good("1"), inventive).reason == STORM


def test_a_muted_rule_makes_no_storm(alarms, good, tmp_path):
    def mute(device, step):
        device.pipeline.alerts.mute("glass_break", 3600)

    inventive = with_wrong_cue(tmp_path / "2.zip", "2", "glass_break", "alarm")
    assert played(alarms, good("1"), inventive, at_step=mute).reason == ""


def test_an_event_that_the_previous_bundle_lacks_makes_no_storm(alarms, good, tmp_path, shadows):
    assert played(alarms, without_event(tmp_path / "1.zip", "1", "alarm"), good("2")).reason == ""
    assert not shadows


def test_a_previous_bundle_that_fails_is_not_held_against_the_new_one(alarms, good, tmp_path, caplog):
    assert (
        played(alarms, with_wrong_cue(tmp_path / "1.zip", "1", "alarm", "no_class"), good("2")).reason == ""
    )
    assert "not compared" in caplog.text


def test_the_previous_bundle_stops_for_a_pause_and_when_the_alerts_cease(alarms, good, shadows):
    def pause(device, step):
        if step in (23, 24):
            device._pause._is_commanded = step == 23

    later = [Idle(time_s) for time_s in range(62, 400, 10)]
    assert played(Stream([*alarms, *later]), good("1"), good("2"), at_step=pause).reason == ""
    assert [shadow.time_s for shadow in shadows] == [pytest.approx(25, abs=1), pytest.approx(350, abs=15)]


def test_a_rule_on_the_picture_is_compared_on_the_picture(good, shadows, monkeypatch):
    monkeypatch.setattr(storms, "STORM_ALERTS", 3)
    monkeypatch.setattr(storms, "SHADOW_AFTER_ALERTS", 1)
    frames = Stream(filmed([visit(4 + 9 * n, 8 + 9 * n) for n in range(3)], 26))
    result = played(frames, good("1"), good("2"), [{"name": "visitor", "event": "arrival"}])
    assert sum(event["type"] == "arrival" for event in result.events) == 3
    assert (result.reason, [shadow.tasks for shadow in shadows]) == ("", [{"presence", "events"}])
