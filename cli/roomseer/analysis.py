"""`analyse`: a device's messages, inside the caller's own program."""

import os
from collections import deque
from collections.abc import Generator, Mapping
from contextlib import ExitStack, closing
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roomseer_edge.core.messages import Payload, topic_prefix

if TYPE_CHECKING:
    from roomseer_edge.device.runtime import Job

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Message:
    """One message of a device, as it would be published."""

    topic: str
    """Below `roomseer/<site>/<device>/`, such as `state`, `events/knock` or `alerts`."""
    payload: dict[str, Any]


def analyse(
    source: PathLike, bundle: PathLike | None = None, config: PathLike | Mapping[str, Any] | None = None
) -> Generator[Message, None, None]:
    """The messages that `roomseer run` gives for a recording or a camera. None is published.

    `source` is a file, or a camera as the command names it. `bundle` is by default the config's, or else the
    starter. `config` is a device's TOML file, or a mapping with its keys; without one, every task of the
    bundle runs. A file is read as fast as the messages are taken, and a camera until the generator is closed.
    """
    from roomseer.jobs import plan_job
    from roomseer.settings import device_settings
    from roomseer_edge.pipeline.rule_checks import checked_config

    overrides = {"source": os.fspath(source), "bundle": None if bundle is None else Path(bundle)}
    if config is None or isinstance(config, Mapping):
        settings = checked_config(dict(config or {}), "config").overridden(**overrides)
    else:
        settings = device_settings(Path(config)).overridden(**overrides)
    job = plan_job(settings, has_config=config is not None, waits_for_sensors=False)
    return _messages(replace(job, owns_process=False))


def _messages(job: "Job") -> Generator[Message, None, None]:
    from threadpoolctl import ThreadpoolController

    from roomseer_edge.device.runtime import Device

    prefix, waiting = topic_prefix(job.config.site, job.config.device), deque[Message]()

    def keep(topic: str, payload: Payload | str) -> None:
        if isinstance(payload, dict):  # `availability` is plain text, and means nothing without a broker
            waiting.append(Message(topic.removeprefix(prefix), deepcopy(payload)))

    with ExitStack() as stack, closing(Device(job, keep, stack).steps()) as steps:
        pools = ThreadpoolController()
        while True:
            # Idle BLAS threads spin. The limit is lifted whenever the caller's own code runs.
            with pools.limit(limits=1, user_api="blas"):
                has_messages = any(waiting for _ in steps)  # steps until there are some
            if not has_messages:
                break
            while waiting:
                yield waiting.popleft()
    yield from waiting
