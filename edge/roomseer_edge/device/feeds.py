"""The tasks' feeds, which bring the pipeline what it may not fetch for itself."""

import math

from roomseer_edge.config.device import Config
from roomseer_edge.core.chunks import Chunk, Sound
from roomseer_edge.core.messages import Command, Payload
from roomseer_edge.pipeline.pipeline import Pipeline
from roomseer_edge.tasks.parts import Feed
from roomseer_edge.tasks.registry import declared

POLL_EVERY_S = 0.09


class Feeds:
    """The feeds of the tasks that a pipeline runs. While it is paused there are none."""

    def __init__(self, pipeline: Pipeline, config: Config) -> None:
        self._pipeline, self._config = pipeline, config
        self._feeds: dict[str, Feed] = {}
        self.restart()

    def restart(self) -> None:
        """Follow the pipeline into a pause, out of one, or to another bundle."""
        self.close()
        pipeline, self._polled_s = self._pipeline, -math.inf
        for task in declared(() if pipeline.is_paused else pipeline.tasks):
            if task.feed:
                self._feeds[task.name] = task.create(task.feed, pipeline.bundle, self._config)

    def serve(self, chunk: Chunk) -> None:
        """Call it with each chunk, before that is pushed."""
        if isinstance(chunk, Sound):
            for feed in self._feeds.values():
                feed.add_sound(chunk)
        if chunk.time_s - self._polled_s >= POLL_EVERY_S:
            self._polled_s = chunk.time_s
            for task, feed in self._feeds.items():
                if (news := feed.poll(chunk.time_s)) is not None:
                    self._pipeline.deliver(task, news)

    def obey(self, command: Command) -> Payload | None:
        """The fields of the reply, or None if no feed knows the command."""
        replies = (feed.obey(command) for feed in self._feeds.values())
        return next((reply for reply in replies if reply is not None), None)

    def close(self) -> None:
        for feed in self._feeds.values():
            feed.close()
        self._feeds = {}
