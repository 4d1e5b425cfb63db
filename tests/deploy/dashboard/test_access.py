"""The dashboard's server, between a real Mosquitto and a webhook on loopback."""

import json
import os
import ssl
import urllib.request

import pytest

from roomseer_deploy.dashboard.sessions import SESSION_S, Sessions
from roomseer_edge.core.errors import InputError
from support.dashboard import request, serving


def test_other_sites_and_other_names_are_refused(office):
    with serving(office) as dashboard:
        url, live = dashboard.url, "/api/rooms/a/live"
        assert request(url, live, {}, Origin=url.rstrip("/")).status == 200
        assert request(url, live, {}, Origin="http://other.example").status == 403
        assert request(url, live, {}, Origin="null").status == 403
        assert request(url, live, {}, Content_Type="text/plain").status == 415
        assert request(url, "/api/rooms/a/pause", {"paused": False}, Origin="null").status == 403
        assert request(url, "/api/rooms/a/pause", {"paused": "no"}).status == 422
        assert request(url, "/api/rooms", Sec_Fetch_Site="same-site").status == 403
        assert request(url, "/api/rooms", Host="127.0.0.1.other.example").status == 403
        assert request(url, "/api/rooms", X_Forwarded_For="192.0.2.1").status == 403
        headers = request(url, "/").headers
        assert "default-src 'none'" in headers["Content-Security-Policy"]
        assert not any(name.lower().startswith("access-control") for name in headers)
        assert json.loads(request(url, "/api/site").text)["can_sign_out"] is False
        with pytest.raises(InputError, match="running already"), serving(office):
            pass


def test_it_serves_https_with_a_certificate_that_has_its_key(office, tmp_path):
    site, both = office.site, tmp_path / "both.pem"
    with pytest.raises(InputError, match="with its key"), serving(office, certificate=site.ca_file):
        pass
    both.write_text(
        site.broker_certificate_file.read_text() + (site.broker_folder / "broker.key").read_text()
    )
    trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trust.load_verify_locations(site.ca_file)
    with (
        serving(office, certificate=both) as dashboard,
        urllib.request.urlopen(dashboard.url, context=trust) as page,
    ):
        assert page.url.startswith("https://") and b"roomseer" in page.read()


def test_a_session_outlasts_a_restart_but_not_its_end_its_time_or_its_token(tmp_path):
    ended, kept = (Sessions(tmp_path, "token").begin() for _ in range(2))
    sessions = Sessions(tmp_path, "token")
    sessions.end(ended)
    assert [sessions.is_open(cookie) for cookie in (kept, ended, "")] == [True, False, False]
    assert not Sessions(tmp_path, "another").is_open(kept)
    (file,) = tmp_path.iterdir()
    assert not sessions.is_open(file.name)
    os.utime(file, (0, file.stat().st_mtime - SESSION_S))
    assert not sessions.is_open(kept)
    sessions.begin()
    assert not file.exists()
