"""`spacy-npc tune`: the weights and threshold that suit some parsers."""

import json
import shlex
from dataclasses import replace
from itertools import chain
from typing import Annotated

import typer

from spacy_npc.cli import combining_options as options
from spacy_npc.cli.options import Encoding, Output
from spacy_npc.combiner.members import Member, mapped, weigh
from spacy_npc.combiner.outputs import read_rows
from spacy_npc.errors import NpcError
from spacy_npc.files import display_name, open_output, require_apart
from spacy_npc.formats import wants_json
from spacy_npc.scoring.brackets import score_trees
from spacy_npc.trees.parallel import with_gold
from spacy_npc.trees.tree import Tree

_JSON_VERSION = 1
# Scores on the same trees can be trusted further than strengths from different sources.
_STEEPNESS = 5


def tune(
    gold: Annotated[str, typer.Argument(help="Gold trees that no member was trained on.")],
    trees: options.MemberFiles,
    method: options.MethodOption = "auto",
    model: options.ModelOption = None,
    pretrained: options.BundledMember = None,
    lang: options.BundledLang = None,
    label_maps: options.LabelMaps = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write JSON.")] = False,
    output: Output = None,
    encoding: Encoding = None,
) -> None:
    """Measure the members on gold trees, and print the options to give `combine`.

    \b
    Example:
      spacy-npc tune dev.trees berkeley-dev.trees zpar-dev.trees
    """
    from spacy_npc.combiner import tuning
    from spacy_npc.components.combining import Combination

    if method == "select":
        raise NpcError("Selection is not tuned. Use --method vote, and give select its weights.")
    require_apart([gold, *trees], output)
    as_json = wants_json(output, as_json)
    table = with_gold(read_rows([gold, *trees], encoding), display_name(gold))
    golds = [row[0].best for row in table]
    label_maps = label_maps or []
    has_nml = any(label == "NML" for tree in golds for label, _, _ in tree.brackets)
    if has_nml and not any("NML=" in each for each in label_maps):
        label_maps.append("NML=NML")  # or the bundled parser's scheme would remove it
    combination = Combination(
        (row[1:] for row in table),
        list(map(display_name, trees)),
        method=method,
        model=model,
        pretrained=pretrained,
        lang=lang,
        label_maps=options.read_label_maps(label_maps, len(trees)),
    )
    members, rows = combination.members, list(chain.from_iterable(combination.batches()))
    own = mapped(rows, members)
    alone = [
        score_trees(golds, (each.best if each else Tree.flat([]) for each in column)).f1
        for column in zip(*own)
    ]
    if combination.combiner and any(alone):  # a search would fit the chance in a few hundred trees
        weights = [
            each or 1.0 for each in weigh([Member("", f1 / 100) for f1 in alone], _STEEPNESS)
        ]
        combination.members = tuple(replace(m, weight=w) for m, w in zip(members, weights))
        f1 = score_trees(golds, (each or Tree.flat([]) for each in combination.combine(rows))).f1
        tuned = tuning.Tuned(tuple(weights), combination.threshold, f1)
    else:
        tuned = tuning.tune(golds, own)
    settings = {
        "method": None if model else method,
        "model": model,
        "pretrained": pretrained,
        "lang": lang,
    }
    with open_output(output) as stream:
        if as_json:
            head = {"version": _JSON_VERSION, **settings, "map": label_maps}
            names = [*trees, *(each.name for each in members if each.is_added)]
            report = {**head, **tuned._asdict(), "members": names, "member_f1": alone}
            print(json.dumps(report, indent=2), file=stream)
            return
        for member, f1 in zip(members, alone):
            name = f"the bundled parser, {member.name}" if member.is_added else member.name
            print(f"F1 {f1:6.2f}  {name}", file=stream)
        print(f"F1 {tuned.f1:6.2f}  combined", file=stream)
        settings["weights"] = ",".join(f"{weight:g}" for weight in tuned.weights)
        settings["threshold"] = str(tuned.threshold)
        pairs = [*settings.items(), *(("map", each) for each in label_maps)]
        words = [word for name, value in pairs if value for word in (f"--{name}", value)]
        print(shlex.join(words), file=stream)
