"""The command `roomseer test-alert`."""

from pathlib import Path

import typer

from roomseer_cli.fleet import surveyed_fleet
from roomseer_cli.options import NamesArgument, SiteOption, ToOption
from roomseer_edge.core.names import name_list


def test_alert(
    names: NamesArgument = None,
    to: ToOption = None,
    site: SiteOption = Path(),
) -> None:
    """Have devices raise an alert with the rule `test`, and follow it to each route. It exits 1 on a failure.

    Example: roomseer test-alert room-101
    """
    from roomseer_deploy.fleet.proof import arrivals
    from roomseer_deploy.fleet.route_proof import route_proof

    with surveyed_fleet(site) as fleet:
        devices, alert_ids = fleet.chosen([*(names or []), *(to or [])]), {}
        with route_proof(fleet.site) as routes:
            for name, alert_id, delay_s in arrivals(fleet, [each for each in devices if each.is_online]):
                print(f"{name}: its alert arrived in {delay_s:.1f} s", flush=True)
                alert_ids[name] = alert_id
            missing = [device for device in devices if device.name not in alert_ids]
            for is_online, cause in ((True, "no alert came. See `roomseer status`"), (False, "offline")):
                if rooms := [device.name for device in missing if device.is_online == is_online]:
                    print(f"{name_list(rooms)}: {cause}", flush=True)
            findings = routes.findings(alert_ids)
    print(*(finding.line for finding in findings), sep="\n")
    if missing or any(finding.is_failure for finding in findings):
        raise typer.Exit(1)
