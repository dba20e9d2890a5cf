from pixsift.services.datasets import dataset_state
from pixsift.services.exports import Output, write_output


def files_in(folder):
    found = folder.rglob("*.jpg")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def test_the_output_folder_holds_what_the_server_would_give(scanned, workspace, tmp_path):
    scanned.post("/taggings", tag="Reject", image_ids=scanned.ids("good/03.jpg"))
    originals, out = files_in(scanned.folder), tmp_path / "out"
    dataset = dataset_state(workspace, scanned.review.dataset_id).dataset
    write_output(workspace, dataset, Output(out, auto_cleaned=True))
    good = [f"good/{number:02}.jpg" for number in range(24) if number != 3]
    assert files_in(out / "auto_cleaned") == {path: originals[path] for path in good}
    assert set(files_in(out / "to_review" / "dark")) == {"bad/dark.jpg"}
    assert (out / "manifest.csv").read_bytes() == scanned.call("GET", "/manifest").content
    report = (out / "report.html").read_text()
    assert report.count("<img ") == report.count('<img src="data:image/jpeg') > 0
    assert files_in(scanned.folder) == originals
