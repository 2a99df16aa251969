import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_npc.batch.markdown import markdown_prose
from spacy_npc.errors import NpcError

PAGE = """\
---
title: Owls
tags: [birds]
---

## Barn *owls* ##

Owls **hunt** [mice](https://a.org/mice. "Mice"). ![An owl](owl.png) They
sleep by day.[^1]

> - [x] Call `feed()` twice

```python
print("no prose")
```

| Bird | Food |
|---|---|
| Owl | Owl pellets |
"""
BLOCKS = [
    "Barn owls",
    "Owls hunt mice . They sleep by day.",
    "Call feed() twice",
    *("Bird", "Food", "Owl", "Owl pellets"),
]


def prose(source):
    text, blocks = markdown_prose(source)
    assert len(text) == len(source)
    return [" ".join(text[start:end].split()) for start, end in blocks]


@pytest.mark.parametrize(
    ("source", "blocks"),
    [
        (PAGE, BLOCKS),
        ("+++\ntitle = 'x'\n+++\nOwls\n====\n", ["Owls"]),
        ("---\nOwls hunt.\n\n---\n", ["Owls hunt."]),
        ("1. 1\n2. two\n   lines\n\n\tand more", ["1", "two lines", "and more"]),
        ("See [it][a] and <https://a.org/%41>.\n\n[a]: b.html", ["See it and https://a.org/%41 ."]),
        ("[![badge](a.svg)](b) 2 * 3 &amp; snake_case \\*x ~~no~~", ["2 * 3 & snake_case * x no"]),
        ("<!-- note -->\n<p align='left'>\n  Owls <b>hunt</b>\n</p>", ["Owls hunt"]),
        ("> [!NOTE]\n> Owls hunt.  \n> Mice run.\\\n> Go.", ["Owls hunt. Mice run. Go."]),
        ("a | b\n-|-\nx \\| y | ``c`d``", ["a", "b", "x y", "c`d"]),
        (
            "# Owls {#owls}\n\n[^1]: A note.\n\n    x = 1\n\n<script>\nx()\n</script>",
            ["Owls", "A note."],
        ),
    ],
)
def test_only_the_prose_is_kept(source, blocks):
    assert prose(source) == blocks


@pytest.mark.parametrize(
    ("source", "blocks"),
    [
        ("---\n# Part two\n\nRain fell.\n\n---\nEnd", ["Part two", "Rain fell.", "End"]),
        ("---\nNote: we met.\n\nIt was late.\n\n---\n", ["Note: we met.", "It was late."]),
        ("---\n# mine\na: |\n  text\n\ntags:\n- b\n---\nGo", ["Go"]),
        ("\tIt was *late*.\n\n    So we left\n\n\tf(x, y)\n", ["It was late .", "So we left"]),
        ("---\nQ: Who left?\n\nA: Nobody did.\n---\n", ["Q: Who left?", "A: Nobody did."]),
        ("---\nTitle: Why?\nDate: 2020\n---\nGo", ["Go"]),
        (
            "\tthe buyer pays;\n\n\tWe signed form_7 today",
            ["the buyer pays;", "We signed form_7 today"],
        ),
        (
            "\t(a) she returns the item(s) in ten days;",
            ["(a) she returns the item(s) in ten days;"],
        ),
        ("2&#46;5 <b>D</b>ear CO<sub>2</sub> re~~do~~ne", ["2.5 Dear CO2 redone"]),
        ("    If a = b, we stop.\n\n    ls -l\n", ["If a = b, we stop."]),
        ("<!-- a\n\nb --> Rain fell.\n\n<pre>x</pre> Go", ["Rain fell.", "Go"]),
        ("".join(f"{'  ' * n}- a{n}\n" for n in range(30)), [f"a{n}" for n in range(30)]),
        ("isn&rsquo;t r&eacute;sum&eacute;s R&amp;D", ["isn’t résumés R&D"]),
        ("un**kind**ly [owl](a.html)s a\\_b one<br>two", ["unkindly owls a_b one two"]),
    ],
)
def test_no_prose_vanishes_and_no_word_is_broken(source, blocks):
    assert prose(source) == blocks


@pytest.mark.parametrize(
    ("source", "blocks"),
    [
        ("**Do not:**\n\n* smoke;\n* *cook*.\n\nGo.", ["Do not: * smoke; * cook .", "Go."]),
        ("> Do not:\n> 1. run\n>\n> 2. hop", ["Do not: 1. run 2. hop"]),
        ("Do not:\n\n<!-- ok -->\n\n(a) run\n\n(b) hop", ["Do not: (a) run (b) hop"]),
        ("- Birds\n- Do not:\n  - run", ["Birds", "Do not: - run"]),
        ("# Rules:\n- Run\n\nType:\n```\nls\n```\n- Hop", ["Rules:", "Run", "Type:", "Hop"]),
    ],
)
def test_a_list_stays_with_its_lead_in(source, blocks):
    assert prose(source) == blocks


def test_a_long_list_under_a_rule_is_no_front_matter():
    assert len(prose("---\na: b\n" + "- c: d\n" * 80 + "\nThe end.\n")) == 82


def test_the_words_after_an_entity_keep_their_offsets():
    source = "A na&iuml;ve owl, 很**重要**的"
    assert markdown_prose(source).text == "A naïve      owl, 很  重要  的"


@pytest.mark.parametrize(
    "source", ["Go\n\n```\ncode\n\nThe rest.\n", "Go\n\n" + ">" * 120 + " Deep."]
)
def test_what_would_hide_the_rest_is_refused(source):
    with pytest.raises(NpcError, match=r"a\.md, line 3"):
        markdown_prose(source, "a.md")


@given(
    st.lists(st.sampled_from([*"ab \t\n\n*_`[]()<>|\\!#->\xa0\0", "](b)", "-|-\n"]), max_size=30)
)
def test_every_word_starts_where_it_stood(parts):
    source = "".join(parts).replace("```", "")
    text, _ = markdown_prose(source)
    assert len(text) == len(source)
    assert all(source[word.start(1)] == word[1] for word in re.finditer(r"([ab])\S*", text))


@pytest.mark.parametrize("how", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
def test_offsets_index_the_file(cli, loaded, tmp_path, how):
    (tmp_path / "a.md").write_text(PAGE, **how)
    code, out, err = cli("parse", tmp_path / "a.md", "--to", "jsonl")
    records = list(map(json.loads, out.splitlines()))
    assert (code, err, [record["line"] for record in records[:3]]) == (0, "", [6, 8, 11])
    words = [
        PAGE[record["offset"] + node["start"] : record["offset"] + node["end"]]
        for record in records
        for tree in record["trees"]
        for node in tree["nodes"]
        if node["leaf"]
    ]
    assert "".join(words) == "".join(BLOCKS).replace(" ", "")


def test_lines_still_pair_up(cli, loaded):
    out = cli("parse", "--from", "markdown", "--lines", stdin="# Go\n\n- *Stop*\n").out
    assert [line[-9:].rstrip(")").split()[-1:] for line in out.splitlines()] == [
        ["Go"],
        [],
        ["Stop"],
    ]
