"""Move devices to this workstation's software: one first, then a few at a time, until one fails."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

from roomseer_deploy.flash.software import Software
from roomseer_deploy.flash.ssh import (
    KEY_REFUSED,
    WRONG_HOST_KEY,
    Machine,
    RemoteError,
    SshConnection,
    UnreachableError,
)
from roomseer_deploy.site.folder import Site

AT_A_TIME = 8

State = Literal["upgraded", "up to date", "unreachable", "failed", "not tried"]


@dataclass(frozen=True)
class UpgradeResult:
    """How the upgrade of one device ended."""

    device: str
    state: State
    detail: str = ""
    is_passed_over: bool = False
    """It is offline or was not tried, so that only another run is needed."""

    @property
    def is_good(self) -> bool:
        return self.state in ("upgraded", "up to date")


def upgrade(site: Site, names: Sequence[str], trial_s: float) -> Iterator[UpgradeResult]:
    """Yields each device's result as it becomes known. The canary is the first that needs the upgrade."""
    connections = {name: SshConnection.to_device(site, name) for name in names}
    with ThreadPoolExecutor(AT_A_TIME) as pool:
        machines: dict[str, Machine] = {}
        for name, answer in {name: pool.submit(link.machine) for name, link in connections.items()}.items():
            try:
                machines[name] = answer.result()
            except RemoteError as error:
                yield UpgradeResult(name, "unreachable", str(error), is_passed_over=_is_offline(error))
        software = {target: Software.gather(target) for target in {each.target for each in machines.values()}}
        releases = {target: software[target].release for target in software}

        def upgrade_one(name: str) -> UpgradeResult:
            machine = machines[name]
            try:
                connections[name].upgrade(software[machine.target].kit(), machine, trial_s)
            except UnreachableError:
                return UpgradeResult(
                    name, "failed", "The connection was lost. It keeps or undoes the upgrade by itself."
                )
            except RemoteError as error:
                return UpgradeResult(name, "failed", str(error))
            return UpgradeResult(name, "upgraded", releases[machine.target])

        waiting = []
        for name, machine in machines.items():
            if machine.release == releases[machine.target]:
                yield UpgradeResult(name, "up to date", machine.release)
            else:
                waiting.append(name)
        count, is_well = 1, True
        while waiting and is_well:
            group, waiting, count = waiting[:count], waiting[count:], AT_A_TIME
            for result in pool.map(upgrade_one, group):
                is_well &= result.is_good
                yield result
    yield from (UpgradeResult(name, "not tried", is_passed_over=True) for name in waiting)


def _is_offline(error: RemoteError) -> bool:
    has_answered = WRONG_HOST_KEY in str(error) or KEY_REFUSED in str(error)
    return isinstance(error, UnreachableError) and not has_answered
