import json

import numpy as np
import onnx
import pytest

from roomseer_edge.bundle.graph import Graph
from roomseer_trainer.learn.med import newton
from roomseer_trainer.tabular.fitting import Table
from support.in_process import refusal, roomseer


def table(folder, answer_of, rows=40, name="table.csv"):
    cells = [(n * 7 % 41, ("wood", "tile", "cork")[n % 3]) for n in range(rows)]
    lines = [f"{lux},{floor},{answer_of(lux, floor)}\n" for lux, floor in cells]
    (folder / name).write_text("lux,floor,answer\n" + "".join(lines))
    return folder / name


def watts(lux, floor):
    return 2.5 * lux + 30 * (floor == "tile") if lux else ""


def use(lux, floor):
    return "busy" if lux > 30 else "empty"


def test_a_measurement_is_regressed_and_exported(tmp_path):
    out = tmp_path / "out"
    figures = json.loads(roomseer("fit", table(tmp_path, watts), "--penalty", 30, "--out", out, "--json"))
    assert (figures["model"], figures["rows"], figures["converged"]) == ("med", 39, True)
    assert figures["mae"] < figures["rmse"] < 1

    assert json.loads(onnx.load(out / "model.onnx").metadata_props[0].value)["answer"] == "answer"
    (predictions,) = Graph((out / "model.onnx").read_bytes())(features=np.float32([[10, 1], [20, 2]]))
    np.testing.assert_allclose(predictions, [55, 50], atol=1)
    page = (out / "report.html").read_text("utf-8")
    assert all(text in page for text in ("Root mean square", "Choosing the penalty", "The score is linear"))


@pytest.mark.parametrize(
    ("answer_of", "kind", "is_number"),
    [
        (lambda lux, _: lux % 5, None, False),
        (lambda lux, _: lux % 5, "number", True),
        (lambda lux, _: lux % 15, None, False),
        (lambda lux, _: lux % 15 + 0.5, None, True),
        (lambda lux, _: lux % 15 + 0.5, "class", False),
        (lambda lux, _: lux**2, None, True),
    ],
)
def test_when_an_answer_is_a_number(tmp_path, answer_of, kind, is_number):
    assert (Table.read(table(tmp_path, answer_of), kind).schema.classes is None) == is_number


@pytest.mark.parametrize(
    ("answer_of", "advice"), [(lambda lux, _: lux % 15, "number"), (lambda lux, _: lux**2, "class")]
)
def test_a_guess_about_whole_numbers_is_announced(tmp_path, caplog, answer_of, advice):
    path = table(tmp_path, answer_of)
    Table.read(path, "number")
    assert not caplog.text
    Table.read(path)
    assert f"add --answer {advice}" in caplog.text


@pytest.mark.parametrize(
    ("lux_of", "watts_of", "warning"),
    [
        (lambda n: 65535 if n == 3 else n, lambda n: n + 0.5, "'lux' holds 65535, which swamps"),
        (lambda n: n, lambda n: -9999 if n == 3 else n + 0.5, "'watts' holds -9999, which swamps"),
        (lambda n: 1_700_000_000 + n, lambda n: n + 0.5, "'lux' differ only after the 7 digits"),
        (lambda n: 1.3**n, lambda n: n + 0.5, None),
    ],
)
def test_a_column_that_its_scale_hides_is_named(tmp_path, caplog, lux_of, watts_of, warning):
    path = tmp_path / "table.csv"
    path.write_text("lux,watts\n" + "".join(f"{lux_of(n)},{watts_of(n)}\n" for n in range(20)))
    roomseer("fit", path, "--test", path, "--model", "med", "--penalty", 1, "--tube", 1)
    assert warning in caplog.text if warning else "the column" not in caplog.text


def test_a_class_may_share_its_columns_name(tmp_path):
    path = table(tmp_path, use)
    path.write_text(path.read_text().replace("answer", "busy"))
    assert set(Table.read(path).samples.labels) == {"busy", "empty"}


def test_anomalies_are_learned_from_a_single_class(tmp_path):
    train, test = table(tmp_path, lambda *_: "Usual"), tmp_path / "test.csv"
    test.write_text("lux,floor,answer\n20,wood,usual\n400,wood,glare\n21,tile,glare\n")
    options = ("--model", "med-anomaly", "--false-alarms", 0.1, "--json")
    figures = json.loads(roomseer("fit", train, "--test", test, *options))
    assert (figures["detections"], figures["false_alarms"]) == (0.5, 0)
    figures = json.loads(roomseer("fit", train, *options))
    assert "detections" not in figures and figures["false_alarms"] < 0.25


def test_a_fit_that_did_not_converge_says_so_everywhere(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(newton, "MAX_STEPS", 1)
    options = ("--model", "med", "--penalty", 1, "--out", tmp_path, "--json")
    assert json.loads(roomseer("fit", table(tmp_path, use), *options))["converged"] is False
    assert caplog.text.count("med stopped before it converged") == 1
    assert "med stopped before it converged" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("answer_of", "options", "cause"),
    [
        (watts, "--model tan", "looks like a measurement. Choose med"),
        (use, "--model med --answer number", "row 2: 'empty' is not a number"),
        (use, "--model med --tube 1", "--tube: does not suit med on classes"),
        (use, "--select 0.1", "--select: does not suit auto on classes. Add --model med"),
        (use, "--model cem --penalty -1", "--penalty -1: is out of range"),
        (use, "--ordinary busy", "Add --model med-anomaly"),
        (use, "--model med-anomaly --ordinary idle", "too few rows have the ordinary class, 'idle'"),
    ],
)
def test_options_that_do_not_suit_are_refused(tmp_path, answer_of, options, cause):
    assert cause in refusal("fit", table(tmp_path, answer_of), *options.split())
