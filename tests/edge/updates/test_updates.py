"""The update client on its own, with a broker and a trial that answer at once."""

import hashlib
import shutil
import sys
import uuid
from contextlib import contextmanager, suppress

import pytest

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.messages import Command
from roomseer_edge.device import self_test
from roomseer_edge.device.provision import provisioned
from roomseer_edge.updates import boots, chunks
from roomseer_edge.updates.instructions import BundleInstruction, Parcel
from roomseer_edge.updates.ledger import KeptSettings, Ledger, Outcome
from roomseer_edge.updates.probation import Performance, Work
from support.fleet import PASSED_SELF_TEST, write_bundle
from support.sites import make_site


class Bench:
    """Stands for both the broker and the runtime."""

    is_up, fault, proven_s = True, None, 0.0

    def __init__(self, folder):
        self.folder, self.site = folder, make_site(folder / "site", ["a"])
        self.signer, self.retained, self.fetched, self.serial = self.site.signer(), {}, [], 0
        self.installed_bundle = write_bundle(folder / "1.zip", "1", tasks=["presence"])

    def fetch(self, topic, receive):
        self.fetched.append(int(topic.rpartition("/")[2]))
        receive(self.retained[topic])

    def start_self_test(self, path):
        return PASSED_SELF_TEST

    def prepare(self, bundle):
        bundle.self_test()

    def switch_to(self, bundle):
        self.bundle = bundle

    @contextmanager
    def started(self, state="state"):
        installed = self.site.device_config("a").overridden(state_dir=self.folder / state)
        with provisioned(installed, lambda: Bundle.read(self.installed_bundle)) as provision:
            self.bundle, self.updater = provision.bundle(), provision.updater(self, self)
            yield

    def instruction(self, version=None, **fields):
        parcel, self.serial = None, self.serial + 1
        if version:
            padding = {"padding": hashlib.shake_128(version.encode()).digest(800_000)}
            content = write_bundle(self.folder / "new.zip", version, padding, ["presence"]).read_bytes()
            sha256 = hashlib.sha256(content).hexdigest()
            parcel = Parcel(sha256=sha256, size_bytes=len(content), format_version=1, version=version)
            for number, chunk in enumerate(chunks.encrypted_chunks(parcel, content)):
                self.retained[f"roomseer-bundles/hq/{parcel.id}/{number}"] = chunk
        made = BundleInstruction(site="hq", device="a", serial=self.serial, parcel=parcel, **fields)
        return Command("bundle", made.signed_by(self.signer))

    def take(self, command, steps=10):
        reply = self.updater.obey(command)
        for _ in range(steps):
            self.updater.advance()
        return reply

    def work(self, from_s, until_s, cpu_share=0.1, fps=10):
        for _ in range(from_s, until_s):
            self.updater.bundles.note(Work(1, cpu_share, fps))

    @property
    def outcome(self):
        outcome = self.updater.report()["bundle"]
        return self.bundle.version, outcome["state"], outcome["reason"]


class Crash(BaseException):
    pass


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture
def reboot(tmp_path, monkeypatch):
    def new_boot_id():
        (tmp_path / "boot_id").write_text(f"{uuid.uuid4()}\n")

    monkeypatch.setattr(boots, "BOOT_ID_FILE", tmp_path / "boot_id")
    new_boot_id()
    return new_boot_id


@contextmanager
def copied_at_every_change(folder):
    """What a kill would leave, looked for before each line of Python and after each call into C."""
    copies, seen = [], []

    def look(*_):
        files = sorted(
            (path.name, path.stat().st_size, path.stat().st_ino) for path in folder.glob("updates/*")
        )
        if [files] != seen[-1:]:
            seen.append(files)
            copies.append(shutil.copytree(folder, folder.with_name(f"killed-{len(copies)}")).name)

    watched = {"open", "write", "flush", "replace", "unlink", "truncate", "__exit__"}
    sys.setprofile(lambda _, event, call: event == "c_return" and call.__name__ in watched and look())
    try:
        yield copies
    finally:
        sys.setprofile(None)


def test_a_kill_at_every_step_of_an_update_leaves_a_device_that_starts_with_a_good_model(bench):
    with bench.started():
        bench.take(bench.instruction("2", probation_s=1))
        bench.work(0, 2)
        push, rollback = bench.instruction("3", probation_s=1), bench.instruction()
        with copied_at_every_change(bench.folder / "state") as copies:
            bench.take(push)
            bench.work(2, 4)
            bench.take(rollback)
    starts, ends = [], set()
    for copy in copies:
        with bench.started(copy):
            bench.bundle.self_test()
            starts.append(bench.bundle.version)
            bench.take(push)  # the broker replays it
            ends.add(bench.outcome[:2])
    assert len(copies) > 20
    assert list(dict.fromkeys(starts)) == ["2", "3", "1"]
    assert ends == {("3", "probation"), ("2", "reverted"), ("3", "active"), ("1", "active")}


def test_a_download_resumes_where_it_stopped_and_starts_again_if_that_part_is_spoiled(bench):
    push = bench.instruction("2")
    with bench.started():
        bench.take(push, steps=1)
        bench.is_up = False
        bench.updater.advance()
    shutil.copytree(bench.folder / "state", bench.folder / "spoiled")
    (part,) = (bench.folder / "spoiled").rglob("*.part")
    part.write_bytes(bytes(part.stat().st_size))
    for state, fetched in [("state", [6, 7, 8]), ("spoiled", [6, 7, 8, *range(9)])]:
        bench.is_up, bench.fetched = True, []
        with bench.started(state):
            bench.take(push)
            assert (bench.outcome, bench.fetched) == (("2", "probation", ""), fetched)


def test_the_probation_that_is_left_is_reported_in_whole_minutes_of_sensing(bench):
    with bench.started():
        bench.take(bench.instruction("2", probation_s=180))
        left_s = []
        for span_s in ((0, 0), (0, 30), (30, 130), (130, 180)):
            bench.work(*span_s)
            left_s.append(bench.updater.report()["probation_left_s"])
    assert left_s == [180, 180, 60, None]


def test_a_crash_on_probation_reverts_for_good_and_a_clean_stop_does_not(bench, reboot):
    push = bench.instruction("2")
    with bench.started():
        bench.take(push)
    with suppress(Crash), bench.started():
        assert bench.outcome == ("2", "probation", "")
        raise Crash
    with bench.started():
        bench.take(push)
        assert bench.outcome == ("1", "reverted", "2: the device crashed during its trial")


def killed(bench, *commands, by=Crash):
    """Returns the outcome with which it had started."""
    with suppress(by), bench.started():
        outcome = bench.outcome
        for command in commands:
            bench.take(command)
        raise by
    return outcome


def test_power_cuts_leave_a_bundle_on_probation_unless_they_keep_coming(bench, reboot):
    killed(bench, bench.instruction("2"))
    for _ in range(boots.MAX_POWER_CUTS):
        reboot()
        assert killed(bench) == ("2", "probation", "")
    reboot()
    reverted = killed(bench, bench.instruction("2"))
    assert reverted == ("1", "reverted", "2: the board went down 6 times during its trial")
    reboot()
    assert killed(bench) == ("2", "probation", "")  # the second push is a new trial
    assert killed(bench)[:2] == ("1", "reverted")


def test_a_power_cut_does_not_excuse_the_exception_before_it(bench, reboot):
    killed(bench, bench.instruction("2"), by=ValueError)
    reboot()
    assert killed(bench) == ("1", "reverted", "2: the device crashed during its trial")


@pytest.mark.parametrize("lacking", ["boot_id", "state/boot.json"])
def test_without_evidence_of_a_power_cut_it_counts_as_a_crash(bench, reboot, lacking):
    killed(bench, bench.instruction("2"))
    reboot()
    (bench.folder / lacking).unlink()
    assert killed(bench) == ("1", "reverted", "2: the device crashed or lost power during its trial")


def test_settings_stay_on_trial_after_a_power_cut_and_not_after_a_crash(bench, reboot):
    ledger = Ledger(bench.folder / "state")
    on_trial = KeptSettings(fields={}, installed_fields={}, trial_s=120)
    ledger.record("settings", Outcome(serial=1, state="connecting"), settings=[on_trial])
    killed(bench)
    reboot()
    for state in ("connecting", "reverted"):
        killed(bench)
        assert bench.updater.report()["settings"]["state"] == state


@pytest.mark.parametrize(
    ("before", "after", "outcome"),
    [
        ({}, {"cpu_share": 0.99, "fps": 0.5}, ("1", "reverted", "2: it was too slow for this board")),
        ({}, {"cpu_share": 0.99, "fps": 4}, ("2", "active", "")),
        ({"cpu_share": 2}, {"cpu_share": 2}, ("2", "active", "")),
    ],
)
def test_probation_reverts_on_slowness_that_the_old_bundle_did_not_show(bench, before, after, outcome):
    with bench.started():
        bench.work(0, 600, **before)
        bench.take(bench.instruction("2"))
        bench.work(600, 4200, **after)
        assert bench.outcome == outcome


def test_a_board_that_was_swamped_from_its_start_is_not_held_against_the_new_bundle():
    old, new = Performance(), Performance()
    old.note(Work(elapsed_s=20, cpu_s=40, frames=5))
    new.note(Work(elapsed_s=30, cpu_s=60, frames=8))
    assert new.regression_from(old.baseline) is None


@pytest.mark.parametrize(("old_fps", "new_fps", "is_refused"), [(8, 3, True), (5, 3, False), (90, 11, False)])
def test_the_trial_refuses_a_bundle_that_is_too_slow_for_the_board(
    tmp_path, monkeypatch, old_fps, new_fps, is_refused
):
    old, new = (
        write_bundle(tmp_path / f"{fps}.zip", str(fps), tasks=["presence"]) for fps in (old_fps, new_fps)
    )
    monkeypatch.setattr(self_test, "measure_fps", lambda bundle, *_, **__: float(bundle.version))
    assert ("too slow" in (self_test.refusal_reason(new, old) or "")) == is_refused


def test_a_damaged_bundle_or_ledger_on_the_card_does_not_stop_the_device(bench):
    with bench.started():
        bench.take(bench.instruction("2"))
        (kept,) = (bench.folder / "state").rglob("*.zip")
        bench.take(push := bench.instruction("3"))
    (newest,) = set((bench.folder / "state").rglob("*.zip")) - {kept}
    newest.write_bytes(b"worn out")
    with bench.started():
        assert bench.outcome[:2] == ("2", "reverted")
    (bench.folder / "state/updates/ledger.json").write_bytes(b"worn out")
    with bench.started():
        bench.take(push)
        assert bench.outcome[:2] == ("3", "probation")


def test_a_restart_on_probation_does_not_forget_how_slow_the_board_was(bench):
    with bench.started():
        bench.work(0, 600, cpu_share=2)
        bench.take(bench.instruction("2"))
    with bench.started():
        bench.work(0, 3600, cpu_share=2)
        assert bench.outcome == ("2", "active", "")


def test_a_push_does_not_end_the_probation_of_the_bundle_before(bench):
    versions = []
    with suppress(Crash), bench.started():
        bench.take(bench.instruction("2"))
        bench.take(bench.instruction("3"))
        raise Crash
    for _ in range(2):
        with suppress(Crash), bench.started():
            versions.append(bench.bundle.version)
            raise Crash
    assert versions == ["2", "1"]


def test_a_rollback_works_on_a_full_disk(bench, monkeypatch):
    with bench.started():
        bench.take(bench.instruction("2"))
        monkeypatch.setattr(
            "os.fsync", lambda _: (_ for _ in ()).throw(OSError(28, "No space left on device"))
        )
        bench.take(bench.instruction())
        assert bench.outcome == ("1", "active", "")


def test_a_mistyped_rule_stops_a_flashed_device_and_is_logged_by_one_that_has_taken_updates(bench, caplog):
    rules = [{"name": "visitor", "event": "nock"}]
    installed = bench.site.device_config("a").overridden(
        state_dir=bench.folder / "state", flashed_serial=1, rules=rules
    )
    bundle = Bundle.read(bench.installed_bundle)
    with provisioned(installed, lambda: bundle) as provision, pytest.raises(InputError, match="rule visitor"):
        provision.tasks(installed, bundle)
    with bench.started():
        bench.take(bench.instruction())
    with provisioned(installed, lambda: bundle) as provision:
        assert provision.tasks(installed, bundle) == {"presence"}
    assert "rule visitor" in caplog.text


def test_only_the_newest_bundles_are_kept(bench):
    with bench.started():
        for version in "234567":
            bench.take(bench.instruction(version))
    assert sorted(Bundle.read(path).version for path in bench.folder.glob("state/updates/*.zip")) == list(
        "4567"
    )


def test_a_device_follows_two_rotations_that_it_missed_and_never_trusts_the_old_key_again(bench):
    first = bench.signer
    bench.signer = first.succeeded().succeeded()
    with bench.started():
        assert bench.take(bench.instruction("2"))["ok"]
    for bench.signer in (first, first.succeeded()):
        with bench.started():
            assert "key is wrong" in bench.take(bench.instruction())["error"]
            assert bench.bundle.version == "2"
