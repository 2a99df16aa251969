"""The examples in the manual run, in order, in an empty folder.

A `python` block must print exactly the text of its `# ->` comments. In a `console` block, a line
that starts with `$` must print exactly the lines below it on standard output, where a line of `...`
stands for lines that are left out. Neither may give a warning. Examples that need downloads or
hours are in `sh` and `py` blocks, which are not run.
"""

import glob
import inspect
import re
import shlex
from importlib.metadata import distribution
from pathlib import Path

import pytest

import spacy_npc
from tests.conftest import REPOSITORY
from tests.helpers import BLANK, bundled_pipeline, gold_doc

BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [*sorted(REPOSITORY.glob("*.md")), *sorted(REPOSITORY.glob("docs/*.md"))]
EXAMPLES = {page.name: BLOCK.findall(page.read_text(encoding="utf-8")) for page in PAGES}


def run_command(line, cli):
    words, stdin, target = shlex.split(line, comments=True), "", None
    if words[0] == "mkdir":
        Path(words[1]).mkdir()
        return ""
    if words[-2] in (">", ">>"):
        *words, arrow, target = words
    if "|" in words:
        stdin, words = words[1] + "\n", words[words.index("|") + 1 :]
    if words[0] == "echo":
        output = words[1] + "\n"
    else:
        assert words[0] == "spacy-npc"
        expanded = [each for word in words[1:] for each in sorted(glob.glob(word)) or [word]]  # noqa: PTH207
        result = cli(*expanded, stdin=stdin)
        assert result.code == 0 and "warning:" not in result.err, result.err
        output = result.out
    if target:
        with Path(target).open("a" if arrow == ">>" else "w", encoding="utf-8") as file:
            file.write(output)
    return "" if target else output


def lines_of(text):
    """A page cannot show the spaces at a line's end."""
    return [line.rstrip() for line in text.splitlines()]


def assert_shown(output, shown):
    lines = [r"(?:.*\n)+" if line == "..." else re.escape(f"{line}\n") for line in shown]
    printed = "".join(f"{line}\n" for line in lines_of(output))
    assert re.fullmatch("".join(lines), printed), f"Shown: {shown}\nPrinted:\n{output}"


@pytest.mark.filterwarnings("error::spacy_npc.NpcWarning")
@pytest.mark.parametrize("page", [page for page, blocks in EXAMPLES.items() if blocks])
def test_the_examples_run(page, cli, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("configs", "assets"):
        Path(folder).symlink_to(REPOSITORY / folder)
    if page == "languages.md":  # which is skipped if their encoders cannot be had
        bundled_pipeline("accurate", "zh"), bundled_pipeline("accurate", "id")
    variables = {"__name__": page}
    for language, code in EXAMPLES[page]:
        if language == "python":
            exec(compile(code, page, "exec"), variables)
            assert_shown(capsys.readouterr().out, re.findall(r"# -> ?(.*)", code))
            continue
        for step in re.split(r"(?m)^\$ ", code.replace("\\\n", ""))[1:]:
            command, _, shown = step.partition("\n")
            assert_shown(run_command(command, cli), lines_of(shown))


def test_every_link_between_pages_leads_somewhere():
    broken = []
    for page in [*PAGES, REPOSITORY / "spacy_npc/weights/README.md"]:
        for link in re.findall(r"\]\((?!http)([^)\s]+)\)", page.read_text(encoding="utf-8")):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            text = target.read_text(encoding="utf-8") if target.exists() else ""
            headings = (re.sub(r"[^\w -]", "", each) for each in re.findall(r"(?m)^#+ (.*)", text))
            if not text or anchor not in {"", *(h.lower().replace(" ", "-") for h in headings)}:
                broken.append(f"{page.name}: {link}")
    assert broken == []


def public_names(value):
    """A function's arguments, or a class's own members and their arguments."""
    if inspect.isfunction(value):
        yield from inspect.signature(value).parameters
    elif inspect.isclass(value):
        for owner in value.__mro__:
            for name, member in vars(owner).items():
                if owner.__module__.startswith("spacy_npc") and not name.startswith("_"):
                    yield from (name, *public_names(member))


def test_the_api_page_has_every_public_name_and_argument():
    public = {*spacy_npc.__all__, *public_names(type(gold_doc("(S (VB Run))")._.parse))}
    for name in spacy_npc.__all__:
        public.update(public_names(getattr(spacy_npc, name)))
    for factory in distribution("spacy-npc").entry_points.select(group="spacy_factories").names:
        public.update([factory, *BLANK.get_factory_meta(factory).default_config])
    written = set(re.findall(r"\w+", (REPOSITORY / "docs/api.md").read_text(encoding="utf-8")))
    assert public - written == {"self"}
