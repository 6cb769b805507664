"""The format: what is written is read back, and what is damaged gets a message."""

import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from ptxc.cli import main
from ptxc.trace.dump import Dump, DumpError, Full, Launch, Memory, Writer

LAUNCH = Launch(1, 'k"', ("a.ptx",), (1, 2, 3), (4, 5, 6), 7, True, (b"\1\2", b""), "card")


def test_launches_share_the_pieces_that_they_have_in_common(tmp_path):
    weights = np.random.default_rng(0).bytes(5 << 19)
    launch = replace(LAUNCH, memory=(Memory(4096, weights, weights[:-1] + b"!"),))
    writer = Writer(tmp_path, 7 << 19)
    writer.save_index([])
    writer.save_launch(launch)
    writer.save_launch(replace(launch, number=2))
    with pytest.raises(Full):
        writer.save_launch(replace(LAUNCH, number=3, memory=(Memory(0, weights[1:], weights[1:]),)))
    assert len(list(tmp_path.glob("data/*"))) == 4
    assert [number for number, _ in Dump(tmp_path).kernels()] == [1, 2]
    assert Dump(tmp_path).launch(1) == launch


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_an_editor_saves_them_read_the_same(recorded, encoding):
    before, path = Dump(recorded).launch(1), recorded / "launches/000001.json"
    path.write_text(path.read_text(), encoding, newline="\r\n")
    (recorded / "launches/._000001.json").write_bytes(b"\0\5")
    assert len(list(Dump(recorded).kernels())) == 4
    assert Dump(recorded).launch(1) == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 2}, "format 2.*upgrade ptxc"),
        ({"ptx": ["../../x.ptx"]}, "not the name of a file of the dump"),
        ({"grid": [1, 1]}, "three numbers"),
        ({"block": [1, 1, -1]}, "not a number"),
        ({"arguments": ["xyz"]}, "damaged"),
        ({"memory": [{}]}, "it has no 'size'"),
        ({"memory": [{"size": 1 << 60, "before": []}]}, "cannot hold"),
        ({"memory": [{"size": 4, "before": ["../trace.json"]}]}, "not the name of a file"),
        ({"memory": [{"size": 4, "before": ["0" * 64]}]}, "is missing"),
    ],
)
def test_a_damaged_launch_is_named(recorded, changes, message):
    path = recorded / "launches/000001.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    with pytest.raises(DumpError, match=message):
        Dump(recorded).launch(1)


@pytest.mark.parametrize("damage", [lambda data: data[:-3], lambda data: b"junk", lambda data: b""])
def test_damaged_data_is_never_used(recorded, damage):
    for path in recorded.glob("data/*"):
        path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(DumpError, match=r"\.zst is damaged"):
        Dump(recorded).launch(1)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["replay", "{}/data"], "it has no trace.json"),
        (["replay", "{}", "--launch=9"], "has no launch 9"),
        (["replay", "{}", "--kernel=absent"], "no captured launch matches absent"),
        (["replay", "{}", "--tolerance=nan"], "finite number"),
        (["trace", "-o", "{}/new", "--capture-limit=lots", "true"], "is not a size"),
        (["trace", "-o", "{}/new", "--skip=1", "true"], "--skip needs --capture"),
        (["trace", "-o", "{}/trace.json", "true"], "Not a directory"),
    ],
)
def test_mistakes_get_a_message(recorded, words, message):
    result = CliRunner().invoke(main, [word.format(recorded) for word in words])
    assert result.exit_code in (1, 2)
    assert message in result.stderr
