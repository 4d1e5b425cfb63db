from benchmarks.outages import OutageRun


def test_kills_broker_restarts_and_dropped_connections_lose_no_alert(mosquitto):
    figures = OutageRun(mosquitto).run([["swallow requests", "broker down"], ["restart"]]).figures()
    assert figures["alerts that reached the outbox"] >= 8
    assert figures["marked late"] > 0
    assert [figures[fault] for fault in ("lost", "out of order", "altered", "events left open")] == [0] * 4
