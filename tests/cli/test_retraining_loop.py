"""From false alerts to a better model on the device, through the site's own broker."""

from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np

from benchmarks.retraining import listen, marked
from roomseer_cli.feedback import collect
from roomseer_cli.fleet import push
from roomseer_cli.retrain import retrain
from roomseer_deploy.history.verdicts import record_verdict
from roomseer_deploy.site.keeping import choose_keeping
from roomseer_edge.bundle.reader import RELEASED_STARTER_PATHS, Bundle
from roomseer_edge.core.chunks import Sound
from roomseer_edge.device import runtime
from roomseer_edge.device.provision import provisioned
from roomseer_edge.pipeline.pipeline import Pipeline
from roomseer_edge.sources.recordings import Recording, read_samples
from roomseer_edge.sources.replay import Replay
from roomseer_export.bundle import rebuild_bundle
from roomseer_trainer.compose.rooms import Rooms, amplitude, excerpt, trimmed
from roomseer_trainer.retrain import retrain as retrain_on
from support.fleet import running_device, write_bundle
from support.media import RATE, room_noise, write_wav
from support.sites import make_site, running_broker

ROOM_SEED = 17
"""A room in which the released starter takes dropped keys for breaking glass."""
TRIAL_SLOT_S = 4


def played(clips, slot_s):
    """One after another in the same room, each at its own level."""
    rng, slots, length = np.random.default_rng(0), [], slot_s * RATE
    background = room_noise(20, level=1, seed=ROOM_SEED + 1000)
    for clip in clips:
        sound = Rooms().play(trimmed(read_samples(clip))[: 2 * RATE], np.random.default_rng(ROOM_SEED))
        sound = sound / trimmed(sound, range_db=20).std() * amplitude(rng.uniform(12, 30))
        slots.append(np.pad(sound, (RATE, length))[:length] + excerpt(background, length, rng))
    return np.concatenate(slots) * amplitude(-50)


@contextmanager
def provision_of(site, installed_bundle):
    installed = site.device_config("a").overridden(state_dir=site.folder.parent / "state-a")
    with provisioned(installed, lambda: Bundle.read(installed_bundle)) as provision:
        yield provision


def alerts_of_device(provision, sound):
    """The runtime plays a file as fast as it can."""
    config, bundle, source, sent = provision.config(), provision.bundle(), Replay(Recording(sound)), []
    tasks, broker = provision.tasks(config, bundle), config.broker_address()
    job = runtime.Job(config, bundle, tasks, source, broker, provision=provision)
    runtime.run(job, lambda *message: sent.append(message))
    return [alert for topic, alert in sent if topic.endswith("/alerts") and alert["rule"] == "glass_break"]


def takes_heard_as_glass(provision, sound):
    """By the device's pipeline alone: so much glass would make a runtime take a new bundle for faulty."""
    source = SimpleNamespace(has_video=False, has_sound=True)
    pipeline = Pipeline(provision.bundle(), ["sounds", "events"], source, "trial", provision.config())
    messages = pipeline.push(Sound(0, sound)).messages + pipeline.finish().messages
    alerts = [message.payload for message in messages if message.topic == "alerts"]
    return len({alert["t"] // TRIAL_SLOT_S for alert in alerts if alert["rule"] == "glass_break"})


def test_false_alerts_that_are_marked_wrong_cease_and_real_glass_is_still_heard(data, tmp_path, capsys):
    keys = sorted(data.glob("dcase2016-office/keysDrop/*.flac"))
    glass = sorted(data.glob("noise-of-life/GlassBreaking/*.flac"))[:55]
    nuisance = write_wav(tmp_path / "keys.wav", played(keys[::2] * 3, slot_s=5))
    trials = played(keys[1::2] * 4, TRIAL_SLOT_S), played(glass, TRIAL_SLOT_S)
    quiet = write_wav(tmp_path / "quiet.wav", room_noise(5))
    installed = write_bundle(tmp_path / "1.zip", "1", origin=RELEASED_STARTER_PATHS[0])
    site = make_site(tmp_path / "site", ["a"])
    choose_keeping(site, True)
    with site.device_config_path("a").open("a") as config:
        config.write('[[rules]]\nname = "glass_break"\ncooldown_s = 0\n')

    with running_broker(site):
        with provision_of(site, installed) as provision:
            false_before, heard_before = (takes_heard_as_glass(provision, sound) for sound in trials)
            for alert in alerts_of_device(provision, nuisance):
                record_verdict(site, "a", alert["id"], is_right=False)
        with running_device(site, "a", quiet, installed):
            collect(site=site.folder)
            retrain(site=site.folder, base=installed, version="2", out=tmp_path / "2.zip")
            push(tmp_path / "2.zip", site=site.folder)
    with provision_of(site, installed) as provision:
        assert provision.bundle().version == "2"
        false_after, heard_after = (takes_heard_as_glass(provision, sound) for sound in trials)

    assert "held-out episodes" in capsys.readouterr().out
    print(f"False alerts: {false_before}, then {false_after}. Glass: {heard_before}, then {heard_after}.")
    assert false_before >= 8
    assert false_after <= 0.2 * false_before
    assert heard_before > 0.8 * len(glass)
    assert heard_before - heard_after < 0.02 * len(glass)


def test_retraining_on_yamnet_keeps_small_samples_and_mends_a_false_alert(yamnet_starter, data):
    nuisance, slams = (
        played(sorted(data.glob(f"dcase2016-office/{name}/*.flac")) * 2, slot_s=8)
        for name in ("drawer", "doorslam")
    )
    samples = listen(yamnet_starter, nuisance, "door_slam")
    assert len(samples) >= 8
    assert {len(pool.means) for each in samples for pool in each.statistics["sounds"].pools} == {43}

    result = retrain_on(yamnet_starter, marked(samples, ["wrong"] * len(samples)))
    assert result.refusal is None
    better = rebuild_bundle("2", yamnet_starter, result.tasks, replace=True)
    assert len(listen(better, nuisance, "door_slam")) <= len(samples) / 3
    before, after = (len(listen(each, slams, "door_slam")) for each in (yamnet_starter, better))
    assert after >= 0.9 * before > 15
