import random

from benchmarks.outages.office import Round, troubled_office
from benchmarks.outages.tally import figures

FAULTS = (
    "lost for the dashboard",
    "lost for the webhook",
    "lost for the subscriber",
    "out of order",
    "altered",
)


def test_kills_and_dropped_connections_lose_no_alert(tmp_path):
    rounds = [Round([], ["dashboard"]), Round(["subscriber away"], ["broker", "dashboard"])]
    with troubled_office(tmp_path, random.Random(0)) as office:
        found = figures(office.live_through([*rounds, Round(["swallow requests"], ["device"])]))
    assert found["alerts raised"] >= 6 and found["first came as a repeat"] > 0
    assert [found[fault] for fault in FAULTS] == [0] * len(FAULTS)
    assert found["fired twice in Home Assistant (simulated)"] == 0
