"""The manual's examples are run, and its links are followed."""

import doctest
import importlib
import inspect
import re
import shlex
import shutil

import pytest

from bitboard2048.evaluation import evaluate
from tests.support import ROOT, python, run

PAGES = [
    *sorted(ROOT.glob("*.md")),
    ROOT / "tables" / "README.md",
    *sorted((ROOT / "docs").glob("*.md")),
]


def name_of(page):
    return str(page.relative_to(ROOT))


every_page = pytest.mark.parametrize("page", PAGES, ids=name_of)


@pytest.fixture
def beside_the_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")


def run_python_examples(page):
    assert doctest.testfile(str(page), module_relative=False, encoding="utf-8").failed == 0


@pytest.mark.parametrize("page", [page for page in PAGES if page.stem != "endgames"], ids=name_of)
def test_python_examples(page, beside_the_examples):
    run_python_examples(page)


@pytest.mark.slow
@every_page
def test_commands(page, beside_the_examples):
    run_python_examples(page)  # which may write the files that the commands read
    text = page.read_text("utf-8")
    for block in re.findall(r"```sh\n(.*?)```", text, re.S):
        for command in re.findall(r"^bitboard2048 (?!bench)(.*)", block, re.M):
            done = run(*shlex.split(command, comments=True))
            assert done.returncode == 0, done.stderr
    for lines, command, out in re.findall(
        r"\$ printf '(.*?)' \| bitboard2048 (.*?)\n(.*?)```", text, re.S
    ):
        assert run(*command.split(), stdin=lines.replace(r"\n", "\n")).stdout == out


@every_page
def test_links(page):
    for link in re.findall(r"\]\((?!https:)(.*?)\)", page.read_text("utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or f"#-{anchor}\n" in target.read_text("utf-8").lower().replace(" ", "-")


WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "bitboard2048").rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_docstring_examples(name):
    module = importlib.import_module(name)
    for public in getattr(module, "__all__", ()):  # the package loads its names when first asked
        getattr(module, public)
    # Doctest would skip the classes that are named as if they were in the package itself.
    exported = {key: value for key, value in vars(module).items() if isinstance(value, type)}
    source = inspect.getsource(module)
    module.__test__ = {key: value for key, value in exported.items() if f"class {key}" in source}
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed


def test_the_first_heuristic_is_the_example_and_plays():
    path = ROOT / "examples" / "heuristic.py"
    source = path.read_text("utf-8")
    assert source[source.index("def value") :] in (ROOT / "docs" / "agents.md").read_text("utf-8")
    agent = f"expectimax,evaluate_board={path}:value,depth=2"
    assert evaluate(agent, games=1, seed=1, goal=128).goal_rate == 1


def test_the_two_searches_of_the_example_agree():
    path = ROOT / "examples" / "search_two_ways.py"
    output = python(f"import runpy; runpy.run_path({str(path)!r}, run_name='__main__')")
    first, second = re.findall(r"([\d.]+) points", output)
    assert first == second and float(first) > 0
