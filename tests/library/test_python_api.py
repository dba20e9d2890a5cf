import html
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import pixsift
from pixsift.errors import InvalidInputError, UnavailableError
from sample_sets import photos, save, write_sample
from servers import environment

PAGE = Path(__file__).parents[2] / "docs" / "python.md"
ODD = '"><script>\udcff.jpg'


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    """Scanned off the main thread."""
    folder = write_sample(tmp_path_factory.mktemp("set"))
    save(photos()[26].point(lambda value: value // 12), folder / "bad" / ODD)
    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(1) as pool:
        patch.setenv("PIXSIFT_HOME", str(tmp_path_factory.mktemp("home")))
        options = {"embeddings": False, "workers": 1, "folders_are_classes": False}
        return pool.submit(pixsift.scan, folder, **options).result()


def test_the_result_gives_the_kept_paths_and_a_data_frame(result):
    assert isinstance(result, pixsift.ScanResult)
    assert result.kept_paths == sorted((result.folder / "good").iterdir())
    assert (len(result.excluded_paths), result.summary.stays) == (6, 24)
    frame = result.to_pandas().set_index("path")
    assert set(frame[frame.is_dark_issue].index) == {"bad/dark.jpg", f"bad/{ODD}"}
    assert (frame.stays.sum(), frame.width["good/00.jpg"]) == (24, 128)
    assert list(frame[frame.width.isna()].index) == ["bad/empty.jpg"]


def test_the_inline_report_is_one_frame_without_rights(result):
    (page,) = re.fullmatch(
        r'<iframe sandbox [^<>]*srcdoc="([^"<>]*)"[^<>]*></iframe>', result._repr_html_()
    ).groups()
    assert "bad/dark.jpg" in html.unescape(page)
    # A browser resolves "#dark" against the notebook's address, and would load that in the frame.
    links = re.findall(r'href="([^"]*)"', html.unescape(page))
    assert "about:srcdoc#dark" in links and not any(link.startswith("#") for link in links)


def test_without_pandas_the_error_says_what_to_install(result, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(UnavailableError, match="pip install pandas"):
        result.to_pandas()


@pytest.mark.parametrize(
    "slip", [{"method": "best"}, {"workers": 0}, {"checks": {"ugly": "off"}}, {"copy": True}]
)
def test_a_slip_is_refused_before_anything_is_stored(slip, result, tmp_path, monkeypatch):
    monkeypatch.setenv("PIXSIFT_HOME", str(tmp_path / "home"))
    with pytest.raises(InvalidInputError):
        pixsift.scan(result.folder, **slip)
    assert not (tmp_path / "home").exists()


def test_the_example_in_the_docs_runs_once_as_a_script_with_no_main_guard(tmp_path):
    write_sample(tmp_path / "photos")
    example = re.search("```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    is_light = "import sys, pixsift; assert 'numpy' not in sys.modules; print('started')\n"
    (tmp_path / "script.py").write_text(is_light + example)
    env = environment(tmp_path / "home") | {"HF_HUB_OFFLINE": "1"}
    printed = subprocess.check_output(
        [sys.executable, "script.py"], cwd=tmp_path, env=env, text=True
    )
    assert (printed.count("started"), "bad/dark.jpg" in printed) == (1, True)
