"""The package as a whole: its layout, its installs, its benchmark and its docs."""

import ast
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from collections import Counter
from contextlib import suppress
from graphlib import TopologicalSorter
from typing import get_args

import pytest
from seastare.stages.records.events import AnyEvent
from seastare.stages.records.results import Classification, Detection, TrackReport
from seastare.tools import cli
from support import ROOT, data, seastare

PACKAGES = ("pipeline", "stages", "tools", "configs")


# From the top down. A part may import only those on the lines below its own.
LAYERS = """
tools.__main__
tools.cli
tools.bench tools.qualify tools.regress
tools.api
tools.evaluate tools.monitor
tools
stages.__main__
stages.assembly
stages.retrain stages.classify stages.publish
stages.detect
stages.track stages.ingest
stages.model
stages.features
stages.simulator stages.assess
stages.tables stages.ais
stages.records stages.numerics
stages pipeline configs
"""
DEPTH = {part: depth for depth, line in enumerate(LAYERS.split("\n")) for part in line.split()}


def modules():
    paths = (path for package in PACKAGES for path in (ROOT / package).rglob("*.py"))
    names = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in paths}
    return {name.removesuffix(".__init__"): path for name, path in names.items()}


def imported_by(path, known):
    here = path.relative_to(ROOT).parts
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = ".".join(filter(None, (*here[: -node.level], node.module)))
            for name in (f"{module}.{alias.name}" for alias in node.names):
                yield name if name in known else module


def part_of(module):
    part = ".".join(module.split(".")[:2])
    return part if part in DEPTH else module.split(".")[0]


def test_every_module_imports_only_downwards():
    known = modules()
    graph = {name: set(imported_by(path, known)) for name, path in known.items()}
    upwards = [
        (name, other)
        for name, others in graph.items()
        for other in others
        if part_of(other) != part_of(name) and DEPTH[part_of(other)] <= DEPTH[part_of(name)]
    ]
    assert not upwards
    assert [name for name in known if part_of(name) == "stages"] == ["stages"]
    assert len(list(TopologicalSorter(graph).static_order())) == len(known)


def test_packages_are_small_and_all_install():
    folders = Counter(path.parent for path in modules().values())
    assert [folder.name for folder, count in folders.items() if count > 16] == ["commands"]
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert {".".join(("seastare", *each.relative_to(ROOT).parts)) for each in folders} == {*listed}


def test_help_and_info_import_nothing_slow(harbour):
    code = "from seastare.tools.cli import main; import sys;"
    code += f"main(['info', {str(harbour)!r}]); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-P", "-c", code], capture_output=True, text=True
    ).stdout.split()
    assert "numpy" in loaded and not {"numba", "xgboost", "sklearn", "matplotlib", "zmq"} & {
        *loaded
    }


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_the_demo_runs_from_an_install(tmp_path, way):
    def run(*words, cwd=tmp_path):
        done = subprocess.run(list(map(str, words)), cwd=cwd, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    source = tmp_path / "source"
    for name in PACKAGES:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    if way == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--no-isolation", source)
        [what] = (source / "dist").iterdir()
    else:
        for words in (["init"], ["add", "."], ["commit", "-m", "all"]):
            run(
                "git", "-c", "user.name=test", "-c", "user.email=test@localhost", *words, cwd=source
            )
        what = f"git+{source.as_uri()}"
    # The dependencies are borrowed as a plain path, which leaves out the editable install's hook.
    venv.create(tmp_path / "env")
    python = tmp_path / "env/bin/python"
    [packages] = (tmp_path / "env/lib").glob("*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    run(
        python,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--ignore-installed",
        what,
    )
    shutil.rmtree(source)
    assert str(packages) in run(python, "-c", "import seastare.stages as s; print(s.__file__)")
    assert "buoy-0: Pd" in run(tmp_path / "env/bin/seastare", "demo", "--seconds", 8, "--speed", 20)


def test_bench_reports_every_figure():
    output = seastare("bench", "--cells", 16, "--seconds", 2, "--live-seconds", 2, "--json").stdout
    report = json.loads(output)
    [size] = report["sizes"]
    assert all(
        size[key] > 0
        for key in ("kernel", "read", "features", "detect", "pipeline", "peak_mb", "delay_p99_ms")
    )
    assert size["pipeline"] * size["replay_s"] == pytest.approx(6 * 16)
    assert report["reference"]["baseline"] > 0 and "live_cells" in report


def snippets(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def test_the_docs_commands_parse_and_their_links_lead_somewhere():
    pages, count = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")], 0
    for page in pages:
        text = page.read_text()
        for block in re.findall("```sh\n(.*?)```", text, re.S):
            for line in block.replace("\\\n", " ").splitlines():
                if (words := shlex.split(line, comments=True)) and words[0].endswith("seastare"):
                    with suppress(SystemExit):  # --help
                        count += bool(cli.parse(words[1:]))
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            headings = re.findall("^#+ (.*)", target.read_text(), re.M) if anchor else []
            slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert not anchor or anchor in slugs, (page, anchor)
    assert count > 30


def test_the_docs_name_every_event_and_every_field_of_the_result_lines():
    text = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    names = [kind.__struct_config__.tag for kind in get_args(AnyEvent)]
    for record in (Detection, TrackReport, Classification):
        names += record.__struct_fields__
    assert not [name for name in names if f"`{name}`" not in text]


def test_the_python_page_runs(tmp_path):
    code = "\n".join(snippets("python.md", "python"))
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "(14, 78)" in done.stdout


def test_the_plug_in_example_runs_on_an_ipix_file(tmp_path):
    [code] = snippets("plugins.md", "python")
    assert len(code.splitlines()) < 30
    (tmp_path / "sea.cdf").symlink_to(data("ipix/dartmouth30.cdf"))
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("measured Pfa") == 2 and "with kurtosis" in done.stdout
    assert (tmp_path / "roc.pdf").read_bytes().startswith(b"%PDF")


def test_the_wire_pages_source_and_client_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("w")
    client, source = (
        code.replace("tcp://127.0.0.1:", f"ipc://{folder}/")
        for code in snippets("wire-format.md", "python")
    )
    assert len([line for line in client.splitlines() if line]) <= 10
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", code], stdout=subprocess.PIPE, text=True, env=os.environ
        )
        for code in (client, source)
    ]
    try:
        seastare(
            "run",
            f"ipc://{folder}/5600",
            "--publish",
            f"ipc://{folder}/5601",
            "--out",
            folder / "out",
        )
        printed = processes[0].communicate(timeout=30)[0]
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert re.search(r"^[\d.]+ 7 ", printed, re.M)
