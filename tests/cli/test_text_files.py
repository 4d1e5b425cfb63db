"""Tables as spreadsheets save them."""

import numpy as np
import pytest

from roomseer_deploy.site.rooms import read_rooms
from roomseer_edge.config.device import Config
from roomseer_edge.core.errors import InputError
from roomseer_trainer.tabular.sheet import read_sheet
from roomseer_trainer.tasks.reactions.tracks import read_table

TRACKS = "sequence,frame,p1_x,p2_x\nwave,0,0.5,1.5\nwave,1,0.25,2\nwave,2,-1,3\n"


def saved(folder, text, encoding="utf-8"):
    (path := folder / "a.csv").write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize("read", [read_rooms, read_sheet, Config.read])
@pytest.mark.parametrize(
    ("text", "encoding", "detail"),
    [
        ("Room,Country\nBüro,DE\n", "cp1252", "line 2"),
        ("Room\tCountry\nLab\tDE\n", "utf-16", "line 1"),
        ("Room\tCountry\nLab\tDE\n", "utf-16-le", "UTF-16"),
    ],
)
def test_another_encoding_is_named_and_not_guessed(tmp_path, read, text, encoding, detail):
    with pytest.raises(InputError, match=f"is not UTF-8 text.*{detail}.*Save it as UTF-8"):
        read(saved(tmp_path, text, encoding))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffTake 1\r\nSequence;Frame;P1 x;P2 x\r\nWave;0;0,5;1,5\r\nwave.;1;0,25;2\r\nWAVE;2;-1;3\r\n",
        "p2_x\tp1_x\tframe\tsequence\n1.5\t0.5\t0\twave\n2\t0.25\t1\twave\n3\t-1\t2\t\uff57ave\n",
        TRACKS + "Total,3,-0.25,6.5\n",
    ],
)
def test_tracks_read_alike_however_they_were_saved(tmp_path, text):
    tracks = read_table(saved(tmp_path, text))
    assert (tracks.columns, list(tracks.sequences)) == (["p1_x", "p2_x"], ["wave"])
    np.testing.assert_array_equal(tracks.sequences["wave"], [[0.5, 1.5], [0.25, 2], [-1, 3]])


def test_a_total_is_neither_a_room_nor_a_sample(tmp_path, caplog):
    path = saved(tmp_path, "Room,Seats\nLab,4\nHall,40\nTotal:,44\n")
    assert [room.name for room in read_rooms(path)] == ["lab", "hall"]
    assert read_sheet(path).column("seats") == ["4", "40"]
    assert "row 4 looks like a total" in caplog.text


def test_a_category_may_be_called_average(tmp_path):
    sheet = read_sheet(saved(tmp_path, "light,lux\naverage,300\ndim,20\naverage,350\n"))
    assert sheet.column("lux") == ["300", "20", "350"]
