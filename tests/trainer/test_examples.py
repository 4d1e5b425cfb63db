import pytest

from roomseer_edge.core.errors import InputError
from roomseer_trainer.examples import read_examples


def table(folder, text):
    for name in ("a.wav", "büro 1.wav"):
        (folder / name).touch()
    (folder / "labels.csv").write_bytes(text.encode())
    return read_examples(folder)


@pytest.mark.parametrize(
    "text",
    [
        "file,label,start_s,end_s\na.wav,glass_break,1.5,75\nbüro 1.wav,knock,,\n",
        "\ufeffFile;Label;Start (s);End (s)\r\na.wav;Glass break;1,5;75\r\n;;;\r\nbüro 1.wav;KNOCK;;\r\n",
        "File name,Class,start_s,end_s\n.\\A.WAV,glass_break,1.5 s,75s\nbu\u0308ro 1.wav,knock\nTotal\n",
        "file,label,onset,End time\na.wav,glass_break,1.5,75\nbüro 1.wav,knock,,\n",
        'Our labels\n\nlabel\tfile\tend_s\tstart_s\n"glass-break"\t a.wav\t1:15\t0:01.5\nknock\tbüro 1.wav\n',
    ],
)
def test_tables_read_alike_however_they_were_saved(tmp_path, text):
    rows = [(row.path.name, row.label, row.start_s, row.end_s) for row in table(tmp_path, text)]
    assert rows == [("a.wav", "glass_break", 1.5, 75), ("büro 1.wav", "knock", None, None)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b.wav,knock,,", "no file 'b.wav'"),
        ("a.wav,knock,soon,", "not a time"),
        ("a.wav,knock,1:75,", "not a time"),
        ('a.wav,knock,950,"1,200"', "decimals or thousands"),
        ("a.wav,knock,3,2", "not after"),
        ("a.wav,knock,1,5,2,5", "more cells"),
        ("a.wav,knock/#,,", "cannot name a class"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, cause):
    with pytest.raises(InputError, match=f"row 3: .*{cause}"):
        table(tmp_path, f"file,label,start_s,end_s\na.wav,knock,0,1\n{row}\n")


@pytest.mark.parametrize("header", ["start_ms,end_ms", "time,length", "start_s,duration"])
def test_times_that_are_not_understood_are_not_ignored(tmp_path, header):
    with pytest.raises(InputError, match="start_s and end_s"):
        table(tmp_path, f"file,label,{header}\na.wav,knock,1,2\n")


def test_a_label_past_the_end_of_its_file_is_named(tmp_path):
    (example,) = table(tmp_path, "file,label,start_s,end_s\na.wav,knock,4,9\n")
    assert example.span_s(10) == (4, 9)
    with pytest.raises(InputError, match=r"row 2: .*past the end"):
        example.span_s(5)


def test_audacity_label_files_name_their_recordings(tmp_path):
    for name in ("a.wav", "b.mp4", "b.txt"):
        (tmp_path / name).touch()
    (tmp_path / "a.txt").write_bytes(b"1,500000\t2,000000\tDoor bell\r\n\\\t100\t900\r\n7.0\t7.0\tknock\r\n")
    found = [(row.path.name, row.label, row.start_s, row.end_s) for row in read_examples(tmp_path)]
    assert found == [("a.wav", "door_bell", 1.5, 2), ("a.wav", "knock", 7, 7.2), ("b.mp4", None, None, None)]
    (tmp_path / "b.txt").write_text("1\t2\n")
    with pytest.raises(InputError, match=r"b\.txt, row 1"):
        read_examples(tmp_path)


def test_class_folders_ignore_what_desktops_leave_in_them(tmp_path, caplog):
    for name in (
        "Door Slam/a.WAV",
        "Door Slam/.DS_Store",
        "Door Slam/._a.WAV",
        "Door Slam/Thumbs.db",
        "Door Slam/.AppleDouble/a.WAV",
        "Door Slam/@eaDir/a.jpg",
        "__MACOSX/a.wav",
        "$RECYCLE.BIN/a.wav",
        "unlabelled/b.wav",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = [(example.path.name, example.label) for example in read_examples(tmp_path)]
    assert found == [("a.WAV", "door_slam"), ("b.wav", None)]
    assert not caplog.messages
    (tmp_path / "Door Slam/photo.HEIC").touch()
    assert len(read_examples(tmp_path)) == 2
    assert "its .heic files are not read" in caplog.text


def test_names_from_a_mac_match_those_that_were_typed(tmp_path):
    stored = tmp_path / "Tu\u0308r/bu\u0308ro.wav"
    stored.parent.mkdir()
    stored.touch()
    assert [example.label for example in read_examples(tmp_path)] == ["tür"]
    (stored.parent / "büro.txt").write_text("1\t2\tknock\n")
    assert [example.label for example in read_examples(stored.parent)] == ["knock"]
    examples = table(tmp_path, "file,label,subject\ntür\\büro.wav,knock,Jörg\na.wav,knock,jo\u0308rg\n")
    assert examples[0].path == stored
    assert examples[0].group == examples[1].group


def test_a_name_that_fits_two_files_is_not_guessed(tmp_path):
    (tmp_path / "A.wav").touch()
    assert table(tmp_path, "file,label\nA.wav,knock\n")[0].path.name == "A.wav"
    with pytest.raises(InputError, match="no file"):
        table(tmp_path, "file,label\na.WAV,knock\n")


def test_two_columns_for_one_thing_are_refused(tmp_path):
    with pytest.raises(InputError, match="two columns that mean label"):
        table(tmp_path, "file,label,Label\na.wav,knock,alarm\n")


def timed(folder, times):
    return table(folder, "file,label,start_s,end_s\n" + "".join(f"a.wav,knock,{row}\n" for row in times))


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (["00:30:00,00:32:00"], "row 2: '00:30:00' is ambiguous: it may be 1800 s, or 30 s"),
        (["00:30:00.000,00:32:00.000"], "'00:30:00.000' is ambiguous"),
        (["0:00:00,0:32:00"], "row 2: '0:32:00' is ambiguous"),
        (["0:30,0:32", "25:30:00,25:32:00"], "row 3: '25:30:00' is ambiguous"),
        (["00:30.5,00:32:00"], "'00:32:00' is ambiguous"),
        (["00:30:00,00:31.5"], "'00:30:00' is ambiguous"),
        (["12.5,14", "01:05:00,01:20:00"], "row 3: '01:05:00' is ambiguous"),
        (["01:02:15,01:02:20", "00:30:00,00:32:00"], "row 3: '00:30:00' is ambiguous"),
        (["00:30:00,01:02:15"], "'00:30:00' is ambiguous"),
        (["59:58:00,01:00:02"], "'59:58:00' is ambiguous"),
        (["0:00:05,0:00:07", "00:30.5,00:32:00"], "row 3: '00:32:00' is ambiguous"),
        (["12:30:00 AM,1:05:00 AM"], "'12:30:00 AM' is a time of day"),
        (["1:05\u202fa.m.,1:20\u202fa.m."], "is a time of day"),
        (["1899-12-30 00:30:00,1899-12-30 00:32:00"], "is a time of day"),
        (["0.020833333,0.022222222"], "'0.022222222' looks like a share of a day"),
    ],
)
def test_times_that_a_spreadsheet_may_have_changed_are_refused(tmp_path, times, cause):
    with pytest.raises(InputError, match=f"{cause}.* a spreadsheet .*Write seconds"):
        timed(tmp_path, times)


@pytest.mark.parametrize(
    ("times", "last_s"),
    [
        (["0:00:45,0:00:50", "00:30:00,00:32:00"], (1800, 1920)),
        (["0:00:00,0:00:02.5"], (0, 2.5)),
        (["0:30,0:32", "1:00:00,1:00:05"], (3600, 3605)),
        (["00:30:00.000,00:32:01.250"], (1800, 1921.25)),
        (["30:00,90:00"], (1800, 5400)),
        (["0.333333333,0.366666667"], (0.333333333, 0.366666667)),
    ],
)
def test_plain_times_are_taken_as_written(tmp_path, times, last_s):
    last = timed(tmp_path, times)[-1]
    assert (last.start_s, last.end_s) == last_s


def test_a_label_file_is_refused_for_such_times_too(tmp_path):
    (tmp_path / "a.wav").touch()
    (tmp_path / "a.txt").write_text("00:30:00\t00:32:00\tknock\n")
    with pytest.raises(InputError, match=r"a\.txt, row 1: '00:30:00' is ambiguous"):
        read_examples(tmp_path)
