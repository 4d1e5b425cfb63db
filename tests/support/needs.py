import os

import pytest


def need(condition, reason):
    """Skip a test that lacks something from outside. `.ci/run` provides it all, so there a skip fails."""
    if not condition:
        (pytest.fail if os.environ.get("ROOMSEER_REQUIRE_ALL") else pytest.skip)(reason)
