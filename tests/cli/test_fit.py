import csv
import json
import re

import numpy as np
import onnx
import pytest

from roomseer_edge.bundle.graph import Graph
from roomseer_edge.core.errors import InputError
from roomseer_trainer.tabular.fitting import Table, fit_table
from support.in_process import refusal, roomseer

CLEAN = "lux,floor,use\n" + "".join(
    f"{row + 20 * (row % 2)}.5,{'wood' if row % 3 else 'tile'},{'busy' if row % 2 else 'empty'}\n"
    for row in range(16)
)
CLEAN += ",wood,busy\n3.25,,empty\n18.5,tile,\n"
AS_SAVED = {
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "quoted commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Rooms, 2027\n\n" + CLEAN,
    "padded title": "Rooms,,\n,,\n" + CLEAN + ",,\n",
    "case and spaces": CLEAN.replace("wood", " WOOD ", 3).replace("busy", "Busy ", 2),
    "missing marks": CLEAN.replace("\n,", "\nNA,").replace(",,", ",?,").replace(",\n", ",?\n"),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "row numbers": "".join(f"{number or ''},{line}\n" for number, line in enumerate(CLEAN.splitlines())),
    "repeated header": CLEAN.replace("3.25", "lux,floor,use\n3.25"),
}
REFUSED = {
    "only one class": CLEAN.replace("busy", "empty"),
    "too few rows": "\n".join(CLEAN.splitlines()[:4]),
    "like an ID. Put the column of answers last, or": "a,b\n" + "".join(f"{n % 3},{n}\n" for n in range(40)),
    "like an ID": "a,b\n" + "".join(f"{n},room {n}\n" for n in range(40)),
    "row 4: '2.5x' is not a number": CLEAN.replace("\n2.5", "\n2.5x"),
    "starts with 'tile,busy' runs on": CLEAN.replace("23.5,", '23.5,"'),
    "row 4: has the wrong number of cells: 4": CLEAN.replace("\n2.5", "\n2,5"),
    "row 2: the comma in '1,500'": "a;b\n" + "1,500;x\n2,250;y\n" * 4,
    "row 1: holds a sample where the header": CLEAN.partition("\n")[2],
    "two columns named": CLEAN.replace("floor", "LUX"),
    "no table": "",
}


def written(folder, text, name="table.csv"):
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_table_as_people_save_it_reads_like_the_clean_one(tmp_path, form):
    clean, saved = (Table.read(written(tmp_path, text)) for text in (CLEAN, AS_SAVED[form]))
    assert saved.schema == clean.schema
    np.testing.assert_equal(vars(saved.samples), vars(clean.samples))
    np.testing.assert_equal(clean.samples.features[-3:], [[35.5, 0], [np.nan, 1], [3.25, np.nan]])


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        Table.read(written(tmp_path, REFUSED[cause]))


def test_thousands_are_read_by_what_the_rest_of_the_table_shows(tmp_path):
    table = Table.read(written(tmp_path, "a;b;c\n" + "1.500;0,5;x\n2.250;1.000,5;y\n" * 3))
    np.testing.assert_equal(table.samples.features[:2], [[1500, 0.5], [2250, 1000.5]])


def test_a_test_table_may_differ_in_order_and_categories(tmp_path):
    test = written(tmp_path, "USE;Floor;note;lux\nbusy;cork;a;30,5\nparty;tile;b;1\n;tile;c;1\n", "test.csv")
    held_out = fit_table(written(tmp_path, CLEAN), test, "gaussian-nb", 0).held_out
    assert (held_out.truths, held_out.accuracy) == (["busy", "party"], 0.5)
    with pytest.raises(InputError, match="no column 'floor'"):
        fit_table(tmp_path / "table.csv", written(tmp_path, "lux,use\n1,busy\n", "test.csv"), "nb", 0)


def test_subjects_stay_on_one_side(tmp_path):
    rows = "".join(f"p{n % 20},{n % 20 * 10},{n % 2}\n" for n in range(200))
    assert fit_table(written(tmp_path, "who,x,y\n" + rows), None, "nb", 0).held_out.accuracy > 0.95
    grouped = written(tmp_path, "subject,x,y\n" + rows)
    assert fit_table(grouped, None, "nb", 0).held_out.accuracy < 0.6
    with pytest.raises(InputError, match="row 2: the subject 'p0' is in the training table"):
        fit_table(grouped, grouped, "nb", 0)


def test_the_command_writes_a_working_graph_and_keeps_text_as_text(tmp_path):
    hostile = CLEAN.replace("busy", "=1+<i>$x$").replace("lux", "<script>")
    table, out = written(tmp_path, hostile), tmp_path / "out"
    figures = json.loads(roomseer("fit", table, "--out", out, "--json"))
    assert (figures["model"], figures["method"]) == ("auto", "cross-validation")
    assert figures["accuracy"] > 0.8

    header = json.loads(onnx.load(out / "model.onnx").metadata_props[0].value)
    assert header == json.loads(str(np.load(out / "tables.npz")["header.json"]))
    probabilities = Graph((out / "model.onnx").read_bytes())(features=np.float32([[2, np.nan], [33, 1]]))[1]
    assert [header["classes"][best] for best in probabilities.argmax(axis=1)] == ["empty", "=1+<i>$x$"]

    (doubt,) = csv.DictReader((out / "worth_labelling.csv").read_text("utf-8-sig").splitlines())
    assert (doubt["sample"], {doubt["likeliest"], doubt["runner_up"]}) == ("row 20", {"empty", "'=1+<i>$x$"})
    page = (out / "report.html").read_text("utf-8")
    assert page.count("<svg") == 3
    assert all(text in page for text in ("Confusion matrix", "What auto chose", "row 20", "&lt;script&gt;"))
    assert not re.search(r"<script|<i>|(src|href)=\"[^#]", page)


def test_the_command_refuses_in_one_line(tmp_path):
    assert "only one class" in refusal("fit", written(tmp_path, REFUSED["only one class"]), "--model", "nb")
