"""What an update of the bundle needs of the running device."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.device.systemd import Notifier
from roomseer_edge.pipeline.pipeline import Pipeline
from roomseer_edge.pipeline.selection import enabled_tasks, usable_tasks

if TYPE_CHECKING:
    from roomseer_edge.device.self_test import SelfTest


@dataclass(frozen=True)
class RunningModels:
    """Tests, compares and switches bundles. Loading one may take minutes, which systemd is told to allow."""

    pipeline: Pipeline
    notifier: Notifier
    switch: Callable[[Bundle, Collection[str]], None]
    """Makes the device run these tasks of this bundle."""

    @property
    def bundle(self) -> Bundle:
        return self.pipeline.bundle

    def start_shadow(self, bundle: Bundle, tasks: Collection[str]) -> Pipeline:
        with self.notifier.busy():
            return self.pipeline.fork(bundle, tasks)

    def start_self_test(self, path: Path) -> "SelfTest":
        from roomseer_edge.device.self_test import SelfTest

        return SelfTest(path, self.bundle)

    def prepare(self, bundle: Bundle) -> None:
        enabled_tasks(self.pipeline.config, bundle)
        with self.notifier.busy():
            bundle.self_test()

    def switch_to(self, bundle: Bundle) -> None:
        with self.notifier.busy():
            self.switch(bundle, usable_tasks(self.pipeline.config, bundle))
