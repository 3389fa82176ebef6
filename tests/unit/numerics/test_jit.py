"""The kernels' cache follows the source's text, and not its place."""

from seastare.stages.numerics.jit import kernel_folder

FILES = {
    "kernel.py": "from .steps import (\n    add,\n)\n",
    "steps.py": "from . import constants\n",
    "constants.py": "GAIN = 1\n",
    "unrelated.py": "",
}


def folder_after(tmp_path, name, edited=None):
    package = tmp_path / name
    package.mkdir()
    for file, text in FILES.items():
        (package / file).write_text(text + ("# changed\n" if file == edited else ""))
    return kernel_folder(package / "kernel.py")


def test_only_what_a_kernel_imports_changes_its_folder(tmp_path):
    first = folder_after(tmp_path, "first")
    assert folder_after(tmp_path, "moved") == first
    assert folder_after(tmp_path, "unrelated", "unrelated.py") == first
    assert folder_after(tmp_path, "constant", "constants.py") != first
