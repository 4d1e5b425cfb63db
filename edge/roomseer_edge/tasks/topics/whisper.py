"""Whisper (Radford and others, 2022) on ONNX Runtime: a log-mel spectrogram, an encoder, greedy decoding."""

import json
import zlib
from pathlib import Path

import numpy as np
import onnxruntime

from roomseer_edge.core.arrays import Array, softmax
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ
from roomseer_edge.core.files import read_text
from roomseer_edge.tasks.topics.whisper_files import DECODER, ENCODER, VOCABULARY, read_settings

WINDOW_SAMPLES = 30 * SAMPLE_RATE_HZ
FRAME_SAMPLES, HOP_SAMPLES, MEL_BANDS = 400, 160, 80
MAX_TOKENS = 100
MAX_NO_SPEECH = 0.6
MAX_COMPRESSION = 2.4
"""Text that packs better than this is the decoder repeating itself."""


class Whisper:
    """A speech recogniser, loaded from a folder that `roomseer fetch-speech` filled."""

    def __init__(self, folder: Path, language: str) -> None:
        settings = read_settings(folder, language)
        self._end, no_times = settings["eos_token_id"], settings["no_timestamps_token_id"]
        self._no_speech = no_times - 1
        self._suppressed = [token for token in settings["suppress_tokens"] if token < self._end]
        self._opening = [
            settings["decoder_start_token_id"],
            settings["lang_to_id"][f"<|{language}|>"],
            settings["task_to_id"]["transcribe"],
            no_times,
        ]
        self._spellings = {token: text for text, token in json.loads(read_text(folder / VOCABULARY)).items()}
        self._encoder, self._decoder = _session(folder / ENCODER), _session(folder / DECODER)

    def transcribe(self, samples: Array) -> str:
        """Up to 30 s. Empty if it is not speech."""
        (encoded,) = self._encoder.run(["last_hidden_state"], {"input_features": log_mel(samples)[None]})
        spelling = "".join(self._spellings[token] for token in self._decode(encoded))
        text = bytes(_BYTES[letter] for letter in spelling)
        return "" if len(text) > MAX_COMPRESSION * len(zlib.compress(text)) else text.decode(errors="ignore")

    def _decode(self, encoded: Array) -> list[int]:
        cache = {
            each.name: np.zeros((1, each.shape[1], 0, each.shape[3]), np.float32)
            for each in self._decoder.get_inputs()
            if each.name.startswith("past_key_values")
        }
        tokens: list[int] = []
        while len(tokens) < MAX_TOKENS:
            # What the decoder keeps of the encoder is computed at the first step alone.
            renewed = [name for name in cache if not tokens or ".decoder." in name]
            inputs = {
                "input_ids": np.array([tokens[-1:] or self._opening], np.int64),
                "encoder_hidden_states": encoded,
                "use_cache_branch": np.array([bool(tokens)]),
            }
            outputs = ["logits", *(name.replace("past_key_values", "present") for name in renewed)]
            (logits,), *presents = self._decoder.run(outputs, inputs | cache)
            cache |= zip(renewed, presents, strict=True)
            if not tokens and softmax(logits[0])[self._no_speech] > MAX_NO_SPEECH:
                break
            logits[-1, self._suppressed] = -np.inf
            if (token := int(logits[-1, : self._end + 1].argmax())) == self._end:
                break
            tokens.append(token)
        return tokens


def log_mel(samples: Array) -> Array:
    """(MEL_BANDS, 3000), scaled as in Whisper's training."""
    window = np.zeros(WINDOW_SAMPLES)
    window[: len(samples)] = samples
    padded = np.pad(window, FRAME_SAMPLES // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, FRAME_SAMPLES)[:-1:HOP_SAMPLES]
    power = np.abs(np.fft.rfft(frames * np.hanning(FRAME_SAMPLES + 1)[:-1])) ** 2
    levels = np.log10(np.maximum(_mel_filters() @ power.T, 1e-10))
    return np.asarray((np.maximum(levels, levels.max() - 8) + 4) / 4, np.float32)


def _mel_filters() -> Array:
    """Triangles of equal area on Slaney's scale, which is linear up to 1 kHz, or 15 mels."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE_HZ / 2 / 1000) / step, MEL_BANDS + 2)
    edges_hz = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(step * (mels - 15)))
    bins_hz = np.fft.rfftfreq(FRAME_SAMPLES, 1 / SAMPLE_RATE_HZ)
    triples = np.lib.stride_tricks.sliding_window_view(edges_hz, 3)
    return np.array([np.interp(bins_hz, edges, [0, 2 / np.ptp(edges), 0]) for edges in triples])


def _session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # it would keep the encoder's peak between passages
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"], enable_fallback=False)


def _bytes_by_letter() -> dict[str, int]:
    """Tokens are spelt with a visible letter for each byte: its own, or else the next free one from 256."""
    visible = [byte for byte in range(256) if chr(byte).isprintable() and chr(byte) != " "]
    hidden = [byte for byte in range(256) if byte not in visible]
    return {chr(byte): byte for byte in visible} | {chr(256 + at): byte for at, byte in enumerate(hidden)}


_BYTES = _bytes_by_letter()
