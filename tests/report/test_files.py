import pytest

from stagewise.errors import StagewiseError
from stagewise.report.files import whole_file


def test_an_interrupted_write_leaves_the_old_file_and_no_draft(tmp_path):
    (path := tmp_path / "list.csv").write_text("old")

    def write_half():
        with whole_file(path) as draft:
            draft.write_text("ne")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_private_file_stays_private(tmp_path):
    (path := tmp_path / "list.csv").touch(mode=0o600)
    with whole_file(path) as draft:
        draft.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_folder_in_the_way_is_explained(tmp_path):
    (path := tmp_path / "list.csv").mkdir()
    with pytest.raises(StagewiseError, match="Cannot write"), whole_file(path) as draft:
        draft.write_text("new")
    assert list(tmp_path.iterdir()) == [path]
