"""The files of Whisper tiny, as exported to ONNX."""

import json
from pathlib import Path
from typing import Any

from roomseer_edge.config.strict import suggestion
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import read_text

REPOSITORY = "Xenova/whisper-tiny"
REVISION = "5332fcc35e32a33b86612b9a57a89be7906102b1"
SETTINGS, VOCABULARY = "generation_config.json", "vocab.json"
ENCODER, DECODER = "onnx/encoder_model.onnx", "onnx/decoder_model_merged_quantized.onnx"
SHA256 = {
    SETTINGS: "68ac791fcb4999461a313472125042934656240ba1cba7d1c2627fcbb19ac24c",
    VOCABULARY: "50d6a919f0a0601d56a04eb583c780d18553aa388254ba3158eb6a00f13e2c1a",
    ENCODER: "39e81b6c86a5b2b4beda1bb3145486a769d594801f780a66cad1ae72c7ad2c5e",
    DECODER: "6c0c125986b007d2e3734bec84c18bda0152071b90b87fadac6d7764499927a0",
}
_REMEDY = "Fill the folder with `roomseer fetch-speech`"


def read_settings(folder: Path, language: str) -> dict[str, Any]:
    """Refuses a folder that lacks a file, and a language that the model does not know."""
    for name in SHA256:
        if not (folder / name).is_file():
            raise InputError(folder, f"has no {name}", _REMEDY)
    try:
        settings: dict[str, Any] = json.loads(read_text(folder / SETTINGS))
        languages = [token.strip("<|>") for token in settings["lang_to_id"]]
    except (ValueError, LookupError, TypeError):
        raise InputError(folder / SETTINGS, "is not that of a multilingual Whisper", _REMEDY) from None
    if language not in languages:
        raise InputError("speech_language", f"Whisper has no {language}", suggestion(language, languages))
    return settings
