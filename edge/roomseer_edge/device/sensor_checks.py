"""`doctor`'s checks of the camera and the microphone. A running device holds those, so it is asked."""

from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice, takewhile

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.flatline import MUTED_S, Flatline
from roomseer_edge.core.messages import Payload
from roomseer_edge.device.findings import Finding
from roomseer_edge.device.orientation import ORIENTATION_PIPE, ROUNDS, TURNS_DEG, OrientationSurvey, TurnVotes
from roomseer_edge.device.pause import pause_reason, pause_remedy
from roomseer_edge.device.preview import previews
from roomseer_edge.device.taps import HEALTH_PIPE, reading
from roomseer_edge.sources.live import LiveSource
from roomseer_edge.sources.opening import open_source
from roomseer_edge.sources.probe import Probe
from roomseer_edge.sources.recordings import Recording
from roomseer_edge.vision.masks import Masks

SURVEYED_S = 60.0
"""Of a file."""
_SENSORS = ("camera", "microphone")
_FLAT = "its samples never vary"
_UNMUTE = "Unless it has a noise gate, unmute it with `alsamixer` or in the camera, or check its wiring"


class SensorChecks:
    """Checks the sensors, and afterwards which way up the picture is."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self.health: Payload | None = None
        """The running device's."""
        self.size_wh = (1280, 720)
        self._recording: Recording | None = None
        self._has_picture = False

    def sensors(self) -> Iterator[Finding]:
        with reading(self._config.resolved_state_dir() / HEALTH_PIPE) as packets:
            self.health, _ = next(packets, (None, None))
        if health := self.health:
            self._has_picture = health["sensors"]["camera"] in ("ok", "moved")
            yield from (_reported(sensor, health, self._config.is_off(sensor)) for sensor in _SENSORS)
            return
        source = open_source(self._config.source, self._config.microphone)
        if not isinstance(source, LiveSource):
            self._recording, self._has_picture = source, source.has_video
            yield from self._played(source)
        elif reason := pause_reason(self._config):
            for sensor in _SENSORS:
                yield Finding(sensor, "warning", f"not opened: paused {reason}", pause_remedy(reason))
        else:
            probes = source.probe()
            if (camera := probes.get("camera")) and camera.size:
                self._has_picture, self.size_wh = True, camera.size
            yield from (Finding(sensor, "ok", "turned off") for sensor in _SENSORS if sensor not in probes)
            yield from (_probed(sensor, found) for sensor, found in probes.items())

    def orientation(self, bundle: Bundle) -> Iterator[Finding]:
        if not self._has_picture:
            return
        votes = self._asked() if self.health else self._surveyed(bundle)
        if votes.upright_deg is None:
            cause = "nobody was clearly in view" if votes.rounds else "no picture came"
            yield Finding("picture", "ok", f"which way is up was not checked: {cause}")
        elif votes.upright_deg == votes.rotation_deg:
            yield Finding("picture", "ok", "people stand upright in it")
        else:
            remedy = f"Unless they are lying down, set `rotation = {votes.upright_deg}`"
            if self._config.zones or self._config.ignore_masks or self._config.privacy_masks:
                remedy += ", and draw the zones and masks again with `roomseer preview`"
            yield Finding("picture", "warning", "people stand upright only once it is turned", remedy)

    def _played(self, recording: Recording) -> Iterator[Finding]:
        played, lacking = f"played from {recording.path}", f"none in {recording.path}"
        yield Finding("camera", "ok", played if recording.has_video else lacking)
        if not recording.has_sound:
            yield Finding("microphone", "ok", lacking if self._config.microphone else "turned off")
        elif _is_flat(recording):
            yield Finding("microphone", "warning", f"{played}: {_FLAT}", "Check what it was recorded with")
        else:
            yield Finding("microphone", "ok", played)

    def _asked(self) -> TurnVotes:
        votes = TurnVotes()
        with reading(self._config.resolved_state_dir() / ORIENTATION_PIPE) as packets:
            for fields, _ in packets:
                if (votes := TurnVotes(**fields)).is_complete:
                    break
        return votes

    def _surveyed(self, bundle: Bundle) -> TurnVotes:
        survey, masks = OrientationSurvey(bundle), Masks.of(self._config)
        for frame in map(masks.blanked, islice(self._frames(), ROUNDS)):
            for _ in TURNS_DEG:
                survey.look(frame)
        return survey.votes

    def _frames(self) -> Iterator[Frame]:
        if self._recording:
            span_s = min(self._recording.duration_s or SURVEYED_S, SURVEYED_S)
            yield from Recording(self._recording.path, ROUNDS / span_s, self._config.rotation).frames()
            return
        # A pause that begins meanwhile ends the previews with an error, and closes the camera.
        with suppress(InputError), closing(previews(self._config, from_service=False)) as seen:
            for preview in seen:
                if preview.picture is None:
                    return
                yield Frame(0.0, preview.picture, rotation_deg=preview.rotation_deg)


def _is_flat(recording: Recording) -> bool:
    """Over its first minute, but for the moments in which a decoder starts and ends."""
    flatline, heard_s, flat_s = Flatline(), 0.0, 0.0
    for sound in takewhile(lambda sound: sound.time_s < MUTED_S, recording.sounds()):
        flatline.add(sound)
        heard_s, flat_s = sound.end_s, max(flat_s, flatline.duration_s)
    return flat_s > 0.9 * heard_s


def _probed(sensor: str, found: Probe) -> Finding:
    if found.is_pending:
        return Finding(sensor, "warning", f"{found.name}: {found.cause}", found.remedy)
    if found.cause:
        unless_wanted = ". If there is none, set `microphone = false`" if found.is_optional else ""
        return Finding(sensor, "failed", f"{found.name}: {found.cause}", found.remedy + unless_wanted)
    if found.is_muted:
        return Finding(sensor, "warning", f"{found.name}: {_FLAT}", _UNMUTE)
    return Finding(sensor, "ok", f"{found.name}, {found.detail}")


def _reported(sensor: str, health: Payload, is_off: bool) -> Finding:
    status = health["sensors"][sensor]
    if is_off and status == "absent":
        return Finding(sensor, "ok", "turned off")
    for problem in health["problems"]:
        if problem.startswith(f"The {sensor} "):
            return Finding.of_problem(sensor, "warning" if status == "opening" else "failed", problem)
    detail = f"the running device reports it as {status}"
    if status == "muted":
        return Finding(sensor, "warning", f"{detail}: {_FLAT}", _UNMUTE)
    if status in ("absent", "dark"):
        remedy = "If that is a surprise, check its cable and what is before it"
        return Finding(sensor, "warning", detail, remedy)
    return Finding(sensor, "ok", detail)
