import pytest

from commands import pixsift, rows
from films import scenes, write_film
from servers import environment

# Python imports this in each of the scan's processes.
FAULT = """
import ctypes, time
from pixsift.decoding import video

def badly(work, name):
    def wrapped(*arguments):
        if any(str(argument).endswith(name) for argument in arguments):
            {fault}
        return work(*arguments)
    return wrapped

video.probe_video = badly(video.probe_video, "at-once.mp4")
video.Player.frame_from = badly(video.Player.frame_from, "later.mp4")
"""


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("ctypes.string_at(0)", "the decoder crashed on it"),
        ("time.sleep(600)", "the decoder hung on it for 2 s"),
    ],
)
def test_a_video_that_stops_the_decoder_is_unreadable(tmp_path, fault, cause):
    for name, scene in (("at-once", 0), ("good", 1), ("later", 2)):
        write_film(tmp_path / "films" / f"{name}.mp4", scenes(scene, scene))
    (tmp_path / "sitecustomize.py").write_text(FAULT.format(fault=fault))
    env = environment(tmp_path / "home", decode_seconds=2) | {"PYTHONPATH": str(tmp_path)}
    options = ("--no-embeddings", "--workers", 1, "--output-dir", tmp_path / "out")
    done = pixsift(env, "scan", tmp_path / "films", *options)
    assert done.returncode == 0, done.stderr
    errors = {
        path: row["error"] for path, row in rows(tmp_path / "out" / "issues_summary.csv").items()
    }
    assert errors == {"at-once.mp4": cause, "good.mp4": "", "later.mp4": cause}
