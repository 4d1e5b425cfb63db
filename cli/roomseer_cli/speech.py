"""The command `roomseer fetch-speech`."""

import hashlib
from pathlib import Path
from typing import Annotated

import typer

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.offline import check_online


def fetch_speech(folder: Annotated[Path, typer.Argument(help="Where to put it.")]) -> None:
    """Download Whisper tiny (65 MB) from the Hugging Face hub, for the task `topics`.

    Example: roomseer fetch-speech whisper-tiny
    """
    from roomseer_edge.core.files import check_writable, write_atomically
    from roomseer_edge.tasks.topics.whisper_files import REPOSITORY, REVISION, SHA256

    check_online(REPOSITORY, "copy the folder from another machine")
    try:
        from huggingface_hub import hf_hub_download
    except ModuleNotFoundError:
        remedy = 'In a clone of roomseer, run: pip install ".[speech]"'
        raise InputError("roomseer fetch-speech", "needs the speech extra", remedy) from None
    check_writable(folder)
    for name, sha256 in SHA256.items():
        try:
            content = Path(hf_hub_download(REPOSITORY, name, revision=REVISION)).read_bytes()
        except Exception as error:  # the hub's errors and its HTTP client's share no narrower base class
            cause = f"cannot download {name} ({type(error).__name__})"
            raise InputError(REPOSITORY, cause, "Check the network, or copy the folder here") from error
        if hashlib.sha256(content).hexdigest() != sha256:
            raise InputError(
                REPOSITORY, f"{name} is not the expected file", "Clear the hub's cache, and retry"
            )
        write_atomically(folder / name, content)
    print(f'Wrote {folder}. In the config, set: speech_model = "{folder.absolute()}"')
