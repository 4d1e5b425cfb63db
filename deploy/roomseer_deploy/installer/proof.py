"""An install's last step: `roomseer doctor` runs the room's bundle, as the service's user."""

import json
import logging

from roomseer_deploy.installer.releases import CURRENT
from roomseer_deploy.installer.system import StepError, last_words, path, result_of

logger = logging.getLogger(__name__)


def prove() -> None:
    """Raises unless the bundle runs. A cable or a broker may come later, so other faults are only logged."""
    doctor = result_of(
        *("runuser", "--user=roomseer", "--", "env", "--chdir=/"),
        f"ROOMSEER_CACHE={path('/var/cache/roomseer')}",  # a GPU's engines are built once
        *(path(CURRENT) / "bin/roomseer", "doctor", "--json"),
        *("--config", path("/etc/roomseer/device.toml"), "--state-dir", path("/var/lib/roomseer")),
    )
    try:
        findings = json.loads(doctor.stdout.strip().rpartition("\n")[2])
    except ValueError:
        raise StepError(f"The software cannot run the bundle: {last_words(doctor)}") from None
    for finding in findings:
        remedy = f" {finding['remedy']}." if finding["remedy"] else ""
        logger.info("%-8s%s: %s.%s", finding["verdict"], finding["check"], finding["detail"], remedy)
    if {each["verdict"] for each in findings if each["check"] == "bundle"} != {"ok"}:
        raise StepError("The software cannot run the bundle, for the reason above.")
