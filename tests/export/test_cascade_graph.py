import io
from dataclasses import replace

import cv2
import numpy as np
import pytest

from roomseer_edge.tasks.faces.patterns import window_codes
from roomseer_edge.tasks.faces.pyramid import pyramid
from roomseer_export.bundle import rebuild_bundle
from roomseer_export.fitted import FittedTask
from roomseer_trainer.learn.boosting import NATS_PER_VOTE, TableCascade
from support.cascades import drawn_bundle, drawn_cascade, wall, with_face


@pytest.fixture(scope="module")
def graph():
    return drawn_bundle().graph("faces/cascade")


def test_the_graph_keeps_and_scores_the_windows_that_the_trainer_does(graph):
    tables = drawn_cascade().tables
    cascade = TableCascade(*(tables[name] for name in ("features", "votes", "stage_ends", "thresholds")))
    grey = cv2.cvtColor(with_face(wall(150, 110), [50, 30, 40, 40]), cv2.COLOR_BGR2GRAY)
    survivors = 0
    for sheet in pyramid(grey, 24):
        totals = cascade.totals(window_codes(sheet.planes, sheet.yx(sheet.grid())))
        passed = np.isfinite(totals)
        corners, margins = graph(planes=sheet.planes, corners=sheet.grid())
        np.testing.assert_array_equal(corners, sheet.grid()[passed])
        np.testing.assert_array_equal(margins, (totals[passed] - cascade.thresholds[-1]) * NATS_PER_VOTE)
        survivors += passed.sum()
    assert 0 < survivors < 100


def test_the_self_test_reaches_the_last_stage():
    example = np.load(io.BytesIO(drawn_bundle().members["faces/cascade.selftest.npz"]))
    assert 0 < len(example["output.1"]) < len(example["input.corners"])


def test_a_retrained_cascade_replaces_the_bases():
    retrained = replace(drawn_cascade(), card="Retrained.")
    bundle = rebuild_bundle("2", drawn_bundle(), [retrained])
    assert FittedTask.from_bundle(bundle, "faces").card == "Retrained."
