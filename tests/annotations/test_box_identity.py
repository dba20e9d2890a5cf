import shutil

import numpy as np
import pytest
from PIL import Image

import pixsift

CAT, DOG = "0 .3 .3 .2 .2", "1 .7 .7 .2 .4"


@pytest.fixture
def scan(tmp_path, monkeypatch):
    monkeypatch.setenv("PIXSIFT_HOME", str(tmp_path / "home"))
    (root := tmp_path / "set").mkdir()
    Image.new("RGB", (100, 50), "red").save(root / "a.png")
    (root / "classes.txt").write_text("cat\ndog")

    def ids(*lines, name="a"):
        (root / f"{name}.txt").write_text("\n".join(lines))
        return pixsift.scan(root, embeddings=False)._snapshot.results.boxes.ids.tolist()

    ids.root = root
    return ids


@pytest.mark.slow
def test_an_id_lasts_until_the_box_or_its_picture_changes(scan):
    cat, dog = scan(CAT, DOG)
    assert scan(DOG, "1 .1 .1 .1 .1", "0 0.30 0.3 0.2 0.2")[::2] == [dog, cat]
    assert {cat, dog}.isdisjoint(scan("1" + CAT[1:], DOG + "1"))
    assert len({cat, *scan(CAT, CAT)}) == 3
    shutil.move(scan.root / "a.png", scan.root / "b.png")
    (scan.root / "a.txt").unlink()
    assert scan(CAT, name="b") == [cat]
    Image.fromarray(np.eye(50, dtype=np.uint8) * 255).save(scan.root / "b.png")
    assert scan(CAT, name="b") != [cat]
