import errno
import gzip
import os

import pytest

from pausecomp.basics import files
from pausecomp.basics.errors import InputError, LimitError
from pausecomp.basics.limits import size_limits


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(failure, tmp_path):
    path = tmp_path / "kept"
    path.write_text("old")
    with pytest.raises((KeyboardInterrupt, InputError)), files.replacing(path) as scratch:
        scratch.write_text("half")
        raise failure
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", ["kept"])


def test_a_link_and_the_permissions_survive_a_write(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_text("old")
    target.chmod(0o640)
    link.symlink_to(target)
    files.write_bytes(link, b"new")
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (True, "new", 0o640)


def test_places_that_cannot_be_written(tmp_path):
    with pytest.raises(InputError, match="cannot be written"):
        files.write_bytes(tmp_path / "no folder" / "file", b"")
    with pytest.raises(InputError, match="is a folder"):
        files.write_bytes(tmp_path, b"")


def test_the_size_limit_counts_decompressed_bytes(tmp_path):
    path = tmp_path / "bomb.gz"
    path.write_bytes(gzip.compress(bytes(10**6)))
    with size_limits(bytes=10**5), pytest.raises(LimitError, match="--limit bytes=N"):
        files.read_bytes(path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="truncated or damaged"):
        files.read_bytes(path)


def test_names_that_are_not_those_of_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.symlink("loop", "loop")
    for name, message in (("-", "standard output"), ("new/", "is a folder"), ("", "not a path"), ("loop", "links")):
        with pytest.raises(InputError, match=message):
            files.write_bytes(name, b"")
    assert os.listdir() == ["loop"]
