"""`spacy-npc tune`: the weights and threshold that suit some parsers."""

import json
import shlex
from itertools import chain
from typing import Annotated

import typer

from spacy_npc.cli import combining_options as options
from spacy_npc.cli.options import Encoding, Output
from spacy_npc.combiner.members.member import mapped
from spacy_npc.combiner.members.reading import read_rows
from spacy_npc.errors import NpcError, warn
from spacy_npc.files import display_name, open_output, require_apart
from spacy_npc.formats import wants_json
from spacy_npc.scoring.brackets import score_trees
from spacy_npc.trees.tree import Tree

_JSON_VERSION = 1


def tune(
    gold: Annotated[str, typer.Argument(help="Gold trees that no member was trained on.")],
    trees: options.MemberFiles,
    method: options.MethodOption = options.Method.auto,
    model: options.ModelOption = None,
    pretrained: options.BundledMember = None,
    lang: options.BundledLang = None,
    label_maps: options.LabelMaps = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write JSON.")] = False,
    output: Output = None,
    encoding: Encoding = None,
) -> None:
    """Find the weights and threshold to give `combine`.

    \b
    Example:
      spacy-npc tune dev.trees berkeley-dev.trees zpar-dev.trees
    """
    from spacy_npc.combiner import tuning
    from spacy_npc.components.combining import Combination

    if method is options.Method.select:
        raise NpcError("Selection is not tuned. Use --method vote, and give select its weights.")
    require_apart([gold, *trees], output)
    as_json = wants_json(output, as_json)
    maps, names = options.read_label_maps(label_maps, len(trees)), list(map(display_name, trees))
    table = list(read_rows([gold, *trees], encoding))
    golds = [row[0].best for row in table if row[0]]
    if len(golds) < len(table):
        warn(f"{display_name(gold)} has no tree for {len(table) - len(golds)} sentences: skipped.")
    combination = Combination(
        (row[1:] for row in table if row[0]),
        names,
        method=method.value,
        model=model,
        pretrained=pretrained,
        lang=lang,
        label_maps=maps,
    )
    rows = list(chain.from_iterable(combination.batches()))
    own = [mapped(row, combination.members)[: len(trees)] for row in rows]
    if combination.combiner or combination.members[-1].is_bundled:
        tuned = tuning.tune_any(golds, own, lambda _, *each: combination.combine(rows, *each))
    else:
        tuned = tuning.tune(golds, own)
    alone = [
        score_trees(golds, (each.best if each else Tree.flat([]) for each in column)).f1
        for column in zip(*own)
    ]
    settings = {
        "method": None if model else "chart" if combination.combiner else "vote",
        "model": model,
        "pretrained": pretrained,
        "lang": lang,
    }
    with open_output(output) as stream:
        if as_json:
            head = {"version": _JSON_VERSION, **settings, "map": label_maps or []}
            report = {**head, **tuned._asdict(), "members": trees, "member_f1": alone}
            print(json.dumps(report, indent=2), file=stream)
            return
        for name, f1 in [*zip(names, alone), ("combined", tuned.f1)]:
            print(f"F1 {f1:6.2f}  {name}", file=stream)
        settings["weights"] = ",".join(f"{weight:g}" for weight in tuned.weights)
        settings["threshold"] = str(tuned.threshold)
        pairs = [*settings.items(), *(("map", each) for each in label_maps or ())]
        words = [word for name, value in pairs if value for word in (f"--{name}", value)]
        print(shlex.join(words), file=stream)
