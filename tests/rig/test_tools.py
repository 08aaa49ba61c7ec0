import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rig import cache, provision
from tests.rig.arduino import build_sketch
from tests.rig.cache import RigError, cached, run


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "ROOT", tmp_path)


def test_a_folder_is_made_once_for_many_callers(empty_cache):
    made = []

    def make(folder):
        made.append(folder)
        time.sleep(0.1)
        (folder / "file").write_text("whole")

    def use(_):
        return (cached("shared", [], make) / "file").read_text()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(use, range(4))) == ["whole"] * 4
    assert len(made) == 1


def test_a_failed_attempt_leaves_nothing_behind(empty_cache):
    with pytest.raises(RigError):
        cached("retried", [], lambda folder: run("sh", "-c", "touch half; exit 1", cwd=folder))
    assert not (cached("retried", [], lambda folder: None) / "half").exists()


def test_a_sketch_is_rebuilt_when_its_library_changes(tmp_path):
    sketch, header = tmp_path / "blink/blink.ino", tmp_path / "Sized/src/Sized.h"
    sketch.parent.mkdir()
    header.parent.mkdir(parents=True)
    sketch.write_text("#include <Sized.h>\nvoid setup() { block[0] = 1; }\nvoid loop() {}\n")
    sizes = []
    for size in (10, 110):
        header.write_text(f"volatile char block[{size}];\n")
        sizes.append(build_sketch(sketch, libraries=[tmp_path / "Sized"]).ram)
    assert sizes[1] - sizes[0] == 100


def test_a_warning_fails_the_build_and_names_its_line(tmp_path):
    sketch = tmp_path / "careless.ino"
    sketch.write_text("void loop() {}\nvoid setup() {\n  int unused;\n}\n")
    with pytest.raises(RigError, match=r"careless\.ino:3:.*unused"):
        build_sketch(sketch)


def test_micropython_loads_what_mpy_cross_compiles(tmp_path):
    source = tmp_path / "answer.py"
    source.write_text("import sys\nprint(sys.implementation.version[:2])\n")
    run(provision.mpy_cross(), source)
    source.unlink()
    assert run(provision.micropython(), "-c", "import answer", cwd=tmp_path) == "(1, 29)\n"
