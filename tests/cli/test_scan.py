import os
import pty
import re
import signal
from contextlib import ExitStack, suppress

from commands import (
    SECONDS,
    checksums,
    children_of,
    complaints,
    environment_of,
    have_ended,
    pixsift,
    rows,
    started,
    undisturbed,
)
from pixsift.jobs.scans import latest_scan
from pixsift.workspace import open_workspace
from stores import wait_for


def test_a_scan_prints_its_findings_writes_its_files_and_only_reads(embedded, folder, tmp_path):
    before, out = checksums(folder), tmp_path / "out"
    options = ("--output-dir", out, "--auto-cleaned", "--workers", 3)
    done = pixsift(environment_of(embedded), "scan", ".", *options, cwd=folder)
    assert (done.returncode, complaints(done)) == (0, [])
    assert re.search(r"^dark +auto +0\.\d+ +1 +3\.3% +1 +0$", done.stdout, re.MULTILINE)
    assert (out / "issues_summary.csv").read_bytes() == undisturbed()
    stay, go = rows(out / "manifest.csv"), rows(out / "excluded.csv")
    assert {"bad/dark.jpg", "bad/blurry.jpg", "bad/empty.jpg", "later/same.jpg"} <= set(go)
    assert sorted([*stay, *go]) == sorted(str(p.relative_to(folder)) for p in folder.rglob("*.jpg"))
    assert f"{len(stay)} stay and {len(go)} are left out." in done.stdout
    cleaned = out / "auto_cleaned"
    assert {str(p.relative_to(cleaned)) for p in cleaned.rglob("*.jpg")} == set(stay)
    assert (out / "to_review/dark/bad/dark.jpg").resolve() == folder / "bad" / "dark.jpg"
    assert "data:image/jpeg" in (out / "report.html").read_text()
    assert checksums(folder) == before


def test_a_slow_scan_logs_its_progress_and_nothing_else(embedded, folder):
    done = pixsift(environment_of(embedded, {"SLOW": 1}), "scan", folder)
    assert "Measuring images: 0 of 30 images" in done.stderr
    assert (done.returncode, complaints(done)) == (0, [])


def test_modes_and_copies_are_as_asked_and_output_inside_is_not_scanned(embedded, folder):
    out, env = folder / "out", environment_of(embedded)
    modes = ("--check", "dark=review", "--check", "Blurry=off", "--check", "low-contrast=off")
    for _ in range(2):
        done = pixsift(env, "scan", folder, "--output-dir", out, "--copy", *modes)
    assert "Scanned 30 images" in done.stdout
    assert "(0 read, 0 removed)" in done.stdout
    assert "dark" in rows(out / "manifest.csv")["bad/dark.jpg"]["flags"]
    assert rows(out / "issues_summary.csv")["bad/blurry.jpg"]["is_blurry_issue"] == ""
    copy = out / "to_review/dark/bad/dark.jpg"
    assert (copy.is_file(), copy.is_symlink()) == (True, False)


def test_a_terminal_shows_time_left_and_ctrl_c_cancels_and_resumes(
    embedded, folder, tmp_path, gate
):
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    shown = bytearray()

    def shows(pattern):
        with suppress(BlockingIOError):
            shown.extend(os.read(screen, 10_000))
        return re.search(pattern, shown)

    with started(environment_of(embedded, gate.fault), "scan", folder, stderr=terminal) as scan:
        wait_for(lambda: shows(rb"\r\x1b\[KMeasuring images: 16 of 30 images, \d+ (s|min) left"))
        workers = children_of(scan)
        scan.send_signal(signal.SIGINT)
        assert scan.wait(SECONDS) == 130
        wait_for(lambda: shows(b"Cancelled. Run the same command again"))
        assert have_ended(workers)
    os.close(screen), os.close(terminal)
    with open_workspace(embedded) as workspace:
        assert latest_scan(workspace, 1).status == "cancelled"
    done = pixsift(environment_of(embedded), "scan", folder, "--output-dir", tmp_path / "out")
    assert "(14 read, 0 removed)" in done.stdout
    assert (tmp_path / "out" / "issues_summary.csv").read_bytes() == undisturbed()


def test_offline_a_scan_says_what_was_not_run_and_a_later_one_adds_it(embedded, folder, tmp_path):
    env, out = environment_of(embedded), tmp_path / "out"
    offline = env | {"HF_HOME": str(tmp_path / "no-cache"), "HF_HUB_OFFLINE": "1"}
    done = pixsift(offline, "scan", folder, "--output-dir", out)
    assert re.search(r"outlier +review +not run", done.stdout)
    assert "pass --model FOLDER" in done.stdout
    assert rows(out / "issues_summary.csv")["good/01.jpg"]["is_outlier_issue"] == ""
    pixsift(env, "scan", folder, "--output-dir", out)
    assert rows(out / "issues_summary.csv")["good/01.jpg"]["is_outlier_issue"] == "false"
    assert (out / "issues_summary.csv").read_bytes() == undisturbed()


def test_two_first_scans_of_one_folder_at_once_both_finish(settings, folder, tmp_path):
    env, outputs = environment_of(settings), [tmp_path / "a", tmp_path / "b"]
    with ExitStack() as stack:
        both = [started(env, "scan", folder, "--output-dir", out) for out in outputs]
        assert [scan.wait(SECONDS) for scan in [*map(stack.enter_context, both)]] == [0, 0]
    assert [(out / "issues_summary.csv").read_bytes() for out in outputs] == [undisturbed()] * 2


def test_a_scan_does_not_pass_off_the_results_of_other_options(embedded, folder, gate):
    env = environment_of(embedded, gate.fault)
    with open_workspace(embedded) as workspace, started(env, "scan", folder) as first:
        gate.held()
        with started(env, "scan", folder, "--method", "otsu") as second:
            wait_for(lambda: latest_scan(workspace, 1).id == 2)
            gate.open()
            assert (first.wait(SECONDS), second.wait(SECONDS)) == (1, 0)
        assert "other options" in first.output()


def test_a_closed_pipe_ends_it_quietly(embedded, folder):
    reader, writer = os.pipe()
    os.close(reader)
    done = pixsift(environment_of(embedded), "scan", folder, "--no-embeddings", stdout=writer)
    os.close(writer)
    assert (done.returncode, complaints(done)) == (141, [])
