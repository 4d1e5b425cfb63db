"""The update client against a broker that loses, repeats, reorders and damages, between restarts."""

import hashlib
import io
import json
import tempfile
import zipfile
from contextlib import ExitStack, suppress
from pathlib import Path
from types import SimpleNamespace

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from roomseer_edge.bundle.manifest import Manifest
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.messages import Command
from roomseer_edge.device.provision import provisioned
from roomseer_edge.updates import chunks
from roomseer_edge.updates.instructions import BundleInstruction, Parcel
from roomseer_edge.updates.probation import Work
from roomseer_edge.updates.trust import Signer
from support.fleet import PASSED_SELF_TEST
from support.properties import seeded

SIGNER, STRANGER = (Signer(Ed25519PrivateKey.from_private_bytes(bytes([byte]) * 32)) for byte in (1, 2))
INSTALLED = "installed"
VERSIONS = st.sampled_from(["a", "b", "c", INSTALLED])
CLOCK = SimpleNamespace(now_s=0.0, monotonic=lambda: CLOCK.now_s)


def manifest(version):
    return Manifest(version=version, tasks={}, sha256={})


def content_of(version):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("manifest.json"), manifest(version).model_dump_json())
    return file.getvalue()


def flipped(content, place):
    place %= len(content)
    return content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]


class Crash(BaseException):
    pass


class Protocol(RuleBasedStateMachine):
    """Stands for the workstation, the broker and the runtime."""

    is_up = True

    def __init__(self):
        super().__init__()
        self.folder, self.run = tempfile.TemporaryDirectory(), ExitStack()
        self.shelf = {}
        self.pushes = []
        """Pairs of a version and its instruction, oldest first."""
        self.newest_heard, self.excuses = 0, set()
        """The serial, and the states short of its bundle that what has happened since can explain."""
        self.ran = {INSTALLED}
        self.start()

    def start(self):
        config = Config(site="s", device="d", site_key=SIGNER.public_key, state_dir=Path(self.folder.name))
        provision = self.run.enter_context(provisioned(config, lambda: Bundle(manifest(INSTALLED), {})))
        self.bundle, self.updater = provision.bundle(), provision.updater(self, self)
        self.asked, self.timeouts = [], 0

    def instruction(self, version, serial, device="d"):
        parcel, content = None, content_of(version)
        if version != INSTALLED:
            sha256 = hashlib.sha256(content).hexdigest()
            parcel = Parcel(sha256=sha256, size_bytes=len(content), format_version=1, version=version)
            for number, chunk in enumerate(chunks.encrypted_chunks(parcel, content)):
                self.shelf[f"{chunks.shelf_topic('s')}{parcel.id}/{number}"] = chunk
        return BundleInstruction(site="s", device=device, serial=serial, parcel=parcel, probation_s=1)

    def fetch(self, topic, receive):
        self.asked.append((topic, receive))

    def start_self_test(self, path):
        return PASSED_SELF_TEST

    def prepare(self, bundle):
        pass

    def switch_to(self, bundle):
        """Only ever to all of what the newest instruction that was heard names."""
        assert self.newest_heard and bundle.version == self.pushes[self.newest_heard - 1][0]
        assert bundle.version == INSTALLED or bundle.origin.read_bytes() == content_of(bundle.version)
        self.bundle = bundle
        self.ran.add(bundle.version)

    def hear(self, serial, is_replay=False):
        if serial > self.newest_heard:
            self.newest_heard, self.excuses, self.timeouts = serial, set(), 0
        self.updater.obey(Command("bundle", self.pushes[serial - 1][1], is_replay))
        self.updater.advance()
        assert self.updater.report()["bundle"]["serial"] == self.newest_heard

    @initialize(version=VERSIONS)
    def push_once(self, version):
        self.push(version, answers=2)

    @rule(version=VERSIONS, answers=st.sampled_from([2, 9, 0, None]))
    def push(self, version, answers=None):
        """Unless `answers` is None, the device hears of it and gets up to so many chunks."""
        self.pushes.append((version, self.instruction(version, len(self.pushes) + 1).signed_by(SIGNER)))
        if answers is not None:
            self.hear(len(self.pushes))
            self.answer_in_order(answers)

    @rule(which=st.integers(0, 9), is_replay=st.booleans())
    def deliver_any_instruction(self, which, is_replay):
        self.hear(which % len(self.pushes) + 1, is_replay)

    @rule(version=VERSIONS, which=st.integers(0, 4), place=st.integers(0, 999))
    def deliver_a_false_instruction(self, version, which, place):
        instruction = self.instruction(version, serial=1000)
        envelope = json.loads(instruction.signed_by(SIGNER))
        falsehoods = [
            instruction.signed_by(STRANGER),
            self.instruction(version, 1000, device="other").signed_by(SIGNER),
            instruction.model_dump_json().encode(),
            instruction.signed_by(SIGNER)[: -1 - place],
            json.dumps(
                envelope | {"instruction": flipped(envelope["instruction"].encode(), place).decode()}
            ).encode(),
        ]
        before = self.updater.report()["bundle"]
        assert not self.updater.obey(Command("bundle", falsehoods[which]))["ok"]
        assert self.updater.report()["bundle"] == before

    @precondition(lambda self: self.asked)
    @rule(
        which=st.integers(0, 9), fate=st.sampled_from(["comes", "comes twice", "lost", "damaged", "swapped"])
    )
    def answer_one_request(self, which, fate):
        topic, receive = self.asked[which % len(self.asked)]
        if fate != "comes twice":
            del self.asked[which % len(self.asked)]
        if fate in ("damaged", "swapped"):
            self.excuses.add("failed")
            other = next(chunk for name, chunk in self.shelf.items() if name != topic)
            receive(other if fate == "swapped" else flipped(self.shelf[topic], which))
        elif fate != "lost":
            receive(self.shelf[topic])
        self.updater.advance()

    def answer_in_order(self, answers):
        for _ in range(answers):
            if self.asked:
                self.answer_one_request(0, "comes")

    @rule()
    def wait(self):
        CLOCK.now_s += chunks.ASK_AGAIN_S + 1
        self.timeouts += 1
        if self.timeouts >= chunks.MAX_ASKS:
            self.excuses.add("failed")
        self.updater.advance()

    @rule()
    def pass_probation(self):
        self.updater.bundles.note(Work(elapsed_s=2, cpu_s=0, frames=20))

    @rule(cause=st.sampled_from(["power cut", "crash", "stop"]))
    def restart(self, cause):
        before, is_crash = self.bundle.version, cause != "stop"
        may_revert = is_crash and self.is_on_probation
        with suppress(Crash), self.run:
            if is_crash:
                raise Crash
        for part in Path(self.folder.name).rglob("*.part") if cause == "power cut" else ():
            part.write_bytes(bytes(part.stat().st_size))
        self.start()
        assert self.bundle.version in (self.ran if may_revert else {before})
        self.excuses |= {"reverted"} if may_revert else set()

    @property
    def is_on_probation(self):
        return self.updater._ledger.bundle_trial_s is not None

    def everything_comes(self):
        self.hear(len(self.pushes), is_replay=True)
        self.asked.clear()  # though not at the first asking
        for _ in range(3):
            self.answer_in_order(9)
            self.wait()
        return self.updater.report()["bundle"]["state"]

    @rule()
    def settle(self):
        """What has failed is reported and not tried again, until it is pushed again."""
        desired = self.pushes[-1][0]
        if self.everything_comes() in self.excuses:
            self.push(desired)
            self.everything_comes()
        assert self.bundle.version == desired
        assert self.updater.report()["bundle"]["state"] in ("probation", "active")

    def teardown(self):
        with self.folder, self.run:
            if self.pushes:
                self.settle()


def test_a_device_runs_only_what_was_last_signed_for_it_and_gets_there_in_the_end(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 50)
    monkeypatch.setattr(chunks, "WINDOW_CHUNKS", 2)
    monkeypatch.setattr(chunks, "time", CLOCK)
    monkeypatch.setattr("os.fsync", lambda _: None)
    run_state_machine_as_test(Protocol, settings=seeded(120, stateful_step_count=15))
