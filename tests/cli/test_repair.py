from commands import pixsift
from dim_sets import DIM, write_dim_set
from servers import environment


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_repaired_export_of_links_leaves_the_originals_and_can_be_made_again(tmp_path):
    env, folder, out = environment(tmp_path / "home"), tmp_path / "dim", tmp_path / "out"
    originals = contents(write_dim_set(folder))
    # So that the first export has links where the second has repaired copies.
    pixsift(
        env, "scan", folder, "--no-embeddings", "--check=dark=review", "--check=low_contrast=review"
    )
    assert pixsift(env, "export", folder, out).returncode == 0
    assert "accepted: 3" in pixsift(env, "export", folder, out, "--repair").stderr
    exported = contents(out / "dataset")
    assert {name for name, data in exported.items() if data != originals[name]} == set(DIM)
    assert not any((out / "dataset" / name).is_symlink() for name in DIM)
    assert contents(folder) == originals

    elsewhere = environment(tmp_path / "other home")
    pixsift(elsewhere, "export", folder, tmp_path / "again", "--again", out / "export.json")
    assert contents(tmp_path / "again" / "dataset") == exported
