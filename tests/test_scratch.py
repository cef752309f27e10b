"""What a killed writer leaves is removed by the next, and nothing else is."""

import fcntl
import os
import subprocess
import sys
import time

from addams_env.support.files import atomic_write, write_file

HALF_WAY = """
import sys
from addams_env.support.files import atomic_write
with atomic_write(sys.argv[1]) as scratch:
    scratch.write_text("half")
    print(flush=True)
    input()
"""


def write_later(path):
    time.sleep(0.3)  # a folder that has just been cleaned is left alone for a moment
    write_file(path, "whole")


def test_a_writers_scratch_stays_while_it_lives_and_goes_once_it_is_killed(tmp_path):
    command = [sys.executable, "-c", HALF_WAY, tmp_path / "theirs.txt"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        write_file(tmp_path / "first.txt", "whole")
        assert [path.read_text() for path in tmp_path.glob(".partial-*/*.txt")] == ["half"]
        writer.kill()
    write_later(tmp_path / "second.txt")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["first.txt", "second.txt"]


def test_a_write_in_this_process_is_safe_also_on_a_disk_without_locks(tmp_path, monkeypatch):
    def no_locks(*_):
        raise OSError("No locks available")

    for name, flock in {"locks": fcntl.flock, "none": no_locks}.items():
        with monkeypatch.context() as patch:
            patch.setattr(fcntl, "flock", flock)
            with atomic_write(tmp_path / name) as scratch:
                scratch.write_text("slow")
                patch.undo()
                write_later(tmp_path / f"beside {name}")
        assert (tmp_path / name).read_text() == "slow"


def test_what_only_looks_like_ours_stays(tmp_path):
    theirs = [".partial-0123abcd.txt", ".partial-download/data", ".partial-0123456789ab/lock"]
    for name in theirs:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("mine")
    write_file(tmp_path / "new", "whole")
    assert all((tmp_path / name).exists() for name in theirs)


def test_a_folder_that_is_slow_to_list_is_not_listed_for_every_write(tmp_path, monkeypatch):
    listings, scandir = [], os.scandir

    def slowly(path):
        if not isinstance(path, int):
            listings.append(time.sleep(0.1))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", slowly)
    for number in range(20):
        write_file(tmp_path / str(number), "whole")
    assert len(listings) <= 1
