import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from roomseer_edge.tasks.expressions.appearance import CELLS, PATCH_PX, gradient_histograms
from roomseer_edge.tasks.expressions.features import FEATURE_COUNT, describe_face
from roomseer_edge.tasks.expressions.head import DEFORMATIONS, MODEL_POINTS, MOTION_UNITS, REST_XYZ, fit_head
from roomseer_edge.tasks.expressions.smoothing import RunningBaseline, StickyFilter
from roomseer_edge.tasks.faces.mesh import Landmarks

AT_REST = np.zeros(len(MOTION_UNITS))
IMAGE = np.zeros((200, 200, 3), np.uint8)


def posed_mesh(units=AT_REST, pitch_deg=0, yaw_deg=0, roll_deg=0, eye_span_px=60):
    head_xyz = np.zeros((468, 3))
    head_xyz[MODEL_POINTS] = REST_XYZ + DEFORMATIONS @ units
    rotation = Rotation.from_euler("yxz", [-yaw_deg, pitch_deg, roll_deg], degrees=True)
    return eye_span_px * rotation.apply(head_xyz) + [100, 90, 5]


@pytest.mark.parametrize("angles_deg", [(0, 0, 0), (20, -15, 0), (-10, 20, 70)])
def test_motion_units_are_recovered_whatever_the_pose(angles_deg):
    units = np.random.default_rng(0).normal(0, 0.06, len(MOTION_UNITS))
    pose, fitted = fit_head(posed_mesh(units, *angles_deg))
    np.testing.assert_allclose(fitted, units, atol=3e-3)
    np.testing.assert_allclose(np.degrees([pose.pitch_rad, pose.yaw_rad]), angles_deg[:2], atol=0.5)
    assert pose.eye_span_px == pytest.approx(60, rel=0.01)


@pytest.mark.parametrize(("yaw_deg", "far_side", "far_eye"), [(35, "left", 263), (-35, "right", 33)])
def test_the_far_side_of_a_turned_head_is_missing(yaw_deg, far_side, far_eye):
    mesh_xyz = posed_mesh(yaw_deg=yaw_deg)
    assert mesh_xyz[far_eye, 2] == mesh_xyz[[33, 263], 2].max()
    assert np.isnan(fit_head(mesh_xyz)[1]).tolist() == [
        unit.name.startswith(far_side) for unit in MOTION_UNITS
    ]


@pytest.mark.parametrize("pose", [{"yaw_deg": 50}, {"pitch_deg": -50}, {"eye_span_px": 12}], ids=str)
def test_a_face_too_turned_or_too_small_has_no_features(pose):
    assert describe_face(IMAGE, Landmarks(posed_mesh(), 1.0)).shape == (FEATURE_COUNT,)
    assert describe_face(IMAGE, Landmarks(posed_mesh(**pose), 1.0)) is None


def test_histograms_follow_the_gradient_and_ignore_its_contrast():
    brighter_below = np.tile(np.arange(PATCH_PX, dtype=np.float32)[:, None], PATCH_PX)
    faint, strong = (gradient_histograms(gain * brighter_below).reshape(CELLS**2, -1) for gain in (20, 80))
    assert (strong.argmax(axis=1) == 3).all()
    np.testing.assert_allclose(faint, strong, atol=0.03)


def settled_filter():
    sticky = StickyFilter(2)
    for _ in range(10):
        sticky.update(np.array([0.99, 0.01]), 0.2)
    return sticky


def test_one_bad_reading_is_smoothed_away():
    sticky = settled_filter()
    sticky.update(np.array([0.0, 1.0]), 0.2)
    assert sticky.belief.argmax() == 0


@pytest.mark.parametrize("step_s", [0.02, 0.1, 0.2])
def test_a_real_change_takes_the_same_time_at_any_rate(step_s):
    sticky, steps = settled_filter(), 0
    while sticky.belief.argmax() == 0:
        sticky.update(np.array([0.1, 0.9]), step_s)
        steps += 1
    assert 0.3 <= steps * step_s <= 0.61


def test_the_running_neutral_takes_off_a_lasting_difference():
    baseline, face, at_rest = RunningBaseline({0: np.ones(2)}), np.array([4.0, 1.0]), np.array([0.9, 0.1])
    baseline.observe(np.array([np.nan, 9.0]), at_rest, 5.0)
    baseline.observe(face, at_rest[::-1], 5.0)
    np.testing.assert_allclose(baseline.corrected(face), face)
    for _ in range(50):
        baseline.observe(face, at_rest, 0.2)
    np.testing.assert_allclose(baseline.corrected(face), [2.5, 1.0])


def test_the_baseline_learns_the_face_and_not_its_expressions():
    typical, own = np.array([[0.0, 0.0], [5.0, 0.0]]), np.array([0.0, 2.0])
    baseline = RunningBaseline(dict(enumerate(typical)))
    for shown in [0] * 5 + [1] * 45:
        baseline.observe(typical[shown] + own, np.eye(2)[shown], 0.2)
    np.testing.assert_allclose(baseline.corrected(typical[1] + own), [5.0, 1.0], atol=1e-6)
