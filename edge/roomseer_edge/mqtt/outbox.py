"""Events and alerts wait here until the broker has acknowledged them."""

import json
import logging
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.messages import Payload
from roomseer_edge.mqtt.journal import Delivery, Journal
from roomseer_edge.mqtt.outbox_file import (
    FILE_ERRORS,
    Contents,
    Letter,
    Notes,
    OutboxFile,
    delete_files,
    is_damage,
    salvage,
    set_aside,
)

logger = logging.getLogger(__name__)

MAX_LETTERS = 20_000
"""Ten days of a busy room."""
TIDY_WITHIN_S, MAX_UNTIDY = 600.0, 20
"""How long delivered letters may stay on disk, and how many."""
RETRY_DISK_S = 60.0
REPORT_FOR_S = 3600.0
"""How long damage or an overflow stays the `fault`."""


class Outbox:
    """A queue of undelivered events and alerts that survives a restart.

    The letters are in memory and the file is their copy, so a disk that fails during a run loses none. When
    it is full the oldest event goes, and an alert only if no event is left. The file also holds the journal.
    """

    def __init__(self, state_dir: Path, max_letters: int = MAX_LETTERS, takes_headroom: bool = False) -> None:
        self.path = state_dir / "outbox.sqlite"
        self.journal = Journal()
        self._max_letters, self._takes_headroom = max_letters, takes_headroom
        self._letters: dict[int, Letter] = {}
        self._notes, self._saved_notes = Notes(), Notes()
        self._last_number = 0
        self._file: OutboxFile | None = None
        self._has_inherited = False
        self._unsaved: set[int] = set()
        self._removed: set[int] = set()
        self._is_journal_saved = True
        self._save_at_s = math.inf
        self._disk_fault: str | None = None
        self._incident, self._incident_ends_s = "", -math.inf
        self._save(is_start=True)

    def __len__(self) -> int:
        return len(self._letters)

    def __iter__(self) -> Iterator[Letter]:
        """Oldest first."""
        return iter(self._letters.values())

    @property
    def dropped(self) -> int:
        """How many letters it has ever had no room for."""
        return self._notes.dropped

    @property
    def fault(self) -> str | None:
        return self._disk_fault or (self._incident if time.monotonic() < self._incident_ends_s else None)

    @property
    def last_alert_id(self) -> str | None:
        waiting = next((letter for letter in reversed(self._letters.values()) if letter.is_alert), None)
        return json.loads(waiting.payload)["id"] if waiting else self.journal.last_id

    def add(self, topic: str, payload: Payload) -> Letter:
        """Unless the disk has failed, the letter is safe against a power cut when this returns."""
        self._last_number += 1
        letter = self._letters[self._last_number] = Letter(self._last_number, topic, json.dumps(payload))
        self._unsaved.add(letter.number)
        if payload.get("phase") == "start":
            self._notes.ends_owed[payload["id"]] = (topic, json.dumps(_interrupted_end(payload)))
        elif payload.get("phase") == "end":
            self._notes.ends_owed.pop(payload["id"], None)
        self._drop_overflow()
        if not self._disk_fault:
            self._save()
        return letter

    def confirm(self, number: int, was_late: bool) -> None:
        """The broker has taken a letter. An alert is saved as taken at once, or a crash would renew it."""
        letter = self._letters.get(number)
        self.remove(number)
        if letter and letter.is_alert:
            self.journal.add(letter.topic, letter.text(was_late))
            self._is_journal_saved = False
            if not self._disk_fault:
                self._save()

    def remove(self, number: int) -> None:
        """Forget a letter. It leaves the disk with the next write: less wear, and a crash only repeats it."""
        if self._letters.pop(number, None):
            if number not in self._unsaved:
                self._removed.add(number)
            self._unsaved.discard(number)
            self._tidy_soon()

    def erase(self) -> int:
        """Drop every letter and the journal. Returns how many went, or raises OSError if a file stays."""
        count = len(self) + len(list(self.journal))
        self._letters, self._unsaved = {}, set()
        self.journal.clear()
        self._has_inherited = True  # nor may a disk that comes back hand over those of earlier runs
        self._close_file()
        try:
            delete_files(self.path)
        finally:
            self._save()
        return count

    def save_if_due(self) -> None:
        if self.journal.expire():
            self._is_journal_saved = False
            self._tidy_soon()
        if time.monotonic() >= self._save_at_s or (len(self._removed) > MAX_UNTIDY and not self._disk_fault):
            self._save()

    def close(self) -> None:
        self._save()
        if self._letters:
            # SQLite trusts its cache, so only opening the file again shows that it was damaged or deleted.
            self._close_file()
            self._save()
            fate = "could not all be saved" if self._disk_fault else f"wait in {self.path} for the next run"
            logger.warning("%d undelivered messages %s.", len(self), fate)
        self._close_file()

    def _tidy_soon(self) -> None:
        self._save_at_s = min(self._save_at_s, time.monotonic() + TIDY_WITHIN_S)

    def _drop_overflow(self) -> None:
        while len(self) > self._max_letters:
            self.remove(next((letter for letter in self if not letter.is_alert), next(iter(self))).number)
            self._notes.dropped += 1
            self._report("The outbox is full, and drops its oldest messages, events before alerts.")

    def _save(self, is_start: bool = False) -> None:
        try:
            try:
                self._write()
            except FILE_ERRORS as error:
                if not is_damage(error):
                    raise
                self._replace_damaged_file()
        except (*FILE_ERRORS, InputError) as error:
            if is_start:
                self._refuse_if_users_error(error)
            self._on_disk_failure(error)
        else:
            if self._disk_fault:
                logger.warning("%s can be written again.", self.path)
            self._disk_fault, self._save_at_s = None, math.inf

    def _write(self) -> None:
        file = self._file or self._open_file()
        if self._unsaved or self._removed or self._notes != self._saved_notes or not self._is_journal_saved:
            added = [self._letters[number] for number in sorted(self._unsaved)]
            file.write(added, self._removed, self._notes, self.journal)
        self._unsaved, self._removed, self._is_journal_saved = set(), set(), True
        self._saved_notes = replace(self._notes, ends_owed=dict(self._notes.ends_owed))

    def _open_file(self) -> OutboxFile:
        file = OutboxFile(self.path)
        try:
            letters, notes = file.read()
            journal = file.read_journal()
            if self._takes_headroom:
                file.reserve_room()
        except Exception:
            file.close()
            raise
        self._file, self._saved_notes = file, notes
        self._inherit((letters, notes), journal)
        self._is_journal_saved = journal == list(self.journal)
        on_disk = {letter.number: letter for letter in letters}
        self._unsaved = {letter.number for letter in self if on_disk.get(letter.number) != letter}
        self._removed = on_disk.keys() - self._letters.keys()
        return file

    def _inherit(self, contents: Contents, journal: Sequence[Delivery] = ()) -> None:
        """Take over what earlier runs left, ahead of anything that this run added while the disk was away."""
        if self._has_inherited:
            return
        self._has_inherited = True
        self.journal.inherit(journal)
        letters, notes = contents
        last_number = max([0, *(letter.number for letter in letters)])
        ends = [Letter(number, *end) for number, end in enumerate(notes.ends_owed.values(), last_number + 1)]
        inherited = [*letters, *ends]
        if self._last_number:  # this run has given out their numbers
            inherited = [replace(letter, number=n) for n, letter in enumerate(inherited, -len(inherited))]
        self._letters = {letter.number: letter for letter in (*inherited, *self)}
        self._last_number = max([self._last_number, *self._letters])
        self._notes.dropped += notes.dropped
        self._drop_overflow()

    def _replace_damaged_file(self) -> None:
        self._close_file()
        fate = "No message was lost"
        if not self._has_inherited:
            letters, notes = salvage(self.path)
            self._inherit((letters, notes))
            fate = f"{len(letters)} messages were saved from it, and any others are lost"
        aside = set_aside(self.path)
        self._report(f"{self.path} was damaged, and is now {aside.name}. {fate}.")
        self._write()

    def _refuse_if_users_error(self, error: Exception) -> None:
        if isinstance(error, InputError):
            raise error
        if isinstance(error, FileExistsError | NotADirectoryError):
            raise InputError(self.path.parent, "is not a folder", "Give another --state-dir") from error
        if "database is locked" in str(error):
            raise InputError(self.path, "is in use by another run", "Stop it, or give another --device")

    def _on_disk_failure(self, error: Exception) -> None:
        if not self._disk_fault:
            cause = error.strerror if isinstance(error, OSError) else error
            self._disk_fault = (
                f"{self.path} cannot be written ({cause}). Messages wait in memory, and a restart would lose "
                "them. Free some space, or check the disk and the folder's permissions."
            )
            logger.warning("%s", self._disk_fault)
        self._save_at_s = time.monotonic() + RETRY_DISK_S

    def _report(self, incident: str) -> None:
        if incident != self._incident or time.monotonic() > self._incident_ends_s:
            logger.warning("%s", incident)
        self._incident, self._incident_ends_s = incident, time.monotonic() + REPORT_FOR_S

    def _close_file(self) -> None:
        if self._file:
            self._file.close()
        self._file = None


def _interrupted_end(start: Payload) -> Payload:
    """The event lasted at least until its start was sent, so it keeps that `time` and duration."""
    return {**start, "phase": "end", "t": round(start["t"] + start["duration_s"], 2), "interrupted": True}
