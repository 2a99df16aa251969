"""Give a trained forest combiner its judge, on random sets of members such as users would bring.

Each folder within CANDIDATES has gold trees and several parsers' analyses of them. A set has one of
our parsers as a rule, and up to four strangers. Mostly the judge is not told their weights. Only
the judge learns, so the trees of a lone parser stay as they were.
"""

import math
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import NamedTuple

import spacy
import torch
import typer
from thinc.api import fix_random_seed

from spacy_npc.combiner.forest.model import survey
from spacy_npc.combiner.members import Ensemble, Member, weigh
from spacy_npc.components.combiner import Combiner
from spacy_npc.models.torch_layer import shim_of
from spacy_npc.scoring.brackets import score_trees
from spacy_npc.training.candidates import Row, read_candidates
from spacy_npc.trees.analysis import Analysis
from spacy_npc.trees.reading import read_trees
from spacy_npc.trees.tree import UNKNOWN_TAG, Tree

JUDGE_WIDTH = 32
BATCH, RATE, WARMUP = 64, 0.01, 20
# How often each folder, parser of ours and stranger is drawn. Any other has odds of 1.
FOLDERS = {"mctb-en": 3, "english": 1.5, "everyday": 1.5, "mctb-zh": 0.8, "mctb-zh-train": 1.6}
OURS = {"fast": 1, "balanced": 4, "accurate": 1.5, "zh-accurate": 1}
# People add a parser because it is good.
STRANGERS = {"inorder-bert": 7, "accurate": 6, "benepar-bert": 3, "benepar-lstm": 1.5}
STRANGERS |= {"inorder": 2.2, "minilm": 2.2, "fast": 1.3, "roberta": 0.7, "e5-small": 0.5}
STRANGERS["balanced"] = 0.3
COUNTS = {"en": [5, 3, 1, 0], "zh": [2, 2, 3, 3]}  # of one stranger, two, three and four
WITH_OURS, WEIGHED, GRADED, WORTHLESS = 0.9, 0.25, 0.3, 0.1
ALL_WEAK = 0.3  # of the sets of several strangers, since weak parsers often agree on a mistake
BEST_FIRST = {2: 0.7}  # without ours; 0.4 for more members


class Folder(NamedTuple):
    """Some candidates, and each member's F1 on them, from 0 to 1."""

    name: str
    rows: list[Row]
    strengths: dict[str, float]


def read_folder(path: Path, left_out: list[str]) -> Folder:
    rows = list(read_candidates(path))
    golds, strengths = [row.gold for row in rows], {}
    for name in sorted(rows[0].members.keys() - left_out):
        trees = (each.best if (each := row.members[name]) else Tree.flat(()) for row in rows)
        strengths[name] = score_trees(golds, trees).f1 / 100
    return Folder(path.name, rows, strengths)


def pick(names: list[str], odds: dict[str, float], random: Random) -> str:
    return random.choices(names, [odds.get(name, 1) for name in names])[0]


def worthless(like: Tree, random: Random) -> Tree:
    """Make a flat, right-branching or random tree."""
    kind = random.choice(["flat", "right", "random"])
    labels = [label for label, _, _ in like.brackets] or ["S"]
    brackets, pending = [], [(0, len(like))]
    while pending:
        start, end = pending.pop()
        if end - start > 1 or not brackets:
            brackets.append(("S" if kind == "flat" else random.choice(labels), start, end))
        if end - start > 1 and kind != "flat":
            cut = start + 1 if kind == "right" else random.randrange(start + 1, end)
            pending += [(cut, end), (start, cut)]
    tags = random.choice([like.tags, (UNKNOWN_TAG,) * len(like)])
    return Tree(like.words, tags, tuple(brackets))


def draw(folder: Folder, random: Random) -> tuple[Ensemble, Tree]:
    """Draw a sentence and a set of members, with their true weights."""
    gold, analyses = random.choice(folder.rows)
    names = [name for name in folder.strengths if analyses[name]]
    own = [name for name in names if name in OURS]
    ours = pick(own, OURS, random) if own and random.random() < WITH_OURS else None
    pool = [name for name in names if name != ours]
    (count,) = random.choices(range(1, 5), COUNTS["zh" if "zh" in folder.name else "en"])
    if ours and count > 1 and random.random() < ALL_WEAK:
        pool = [name for name in pool if folder.strengths[name] < folder.strengths[ours]]
    members = []
    while pool and len(members) < max(count, 0 if ours else 2):
        pool.remove(name := pick(pool, STRANGERS, random))
        analysis, strength = analyses[name], folder.strengths[name]
        if random.random() > GRADED:
            analysis = Analysis.from_tree(replace(analysis.best, confidences=None))
        members.append((analysis, strength))
    if names and random.random() < WORTHLESS:
        members.append((Analysis.from_tree(worthless(analyses[names[0]].best, random)), 0.2))
    random.shuffle(members)
    if ours:
        members.append((analyses[ours], folder.strengths[ours]))
    elif members and random.random() < BEST_FIRST.get(len(members), 0.4):
        members.insert(0, members.pop(max(range(len(members)), key=lambda at: members[at][1])))
    weights = [each or 1.0 for each in weigh([Member("", strength) for _, strength in members])]
    unrated = range(len(members))
    if random.random() < WEIGHED:  # as from a few hundred gold trees, or a user's guess
        weights, unrated = [each * math.exp(random.gauss(0, 0.25)) for each in weights], range(0)
    reference = len(members) - 1 if ours else None
    return Ensemble([each for each, _ in members], weights, 0.5, unrated, reference), gold


def with_judge(start: Path, trees: list[Tree]) -> Combiner:
    """Copy a combiner, with a new judge, and with the labels and rules of some other languages."""
    nlp = spacy.blank("xx")
    model = nlp.add_pipe("npc_combiner", "start").from_disk(start).model
    config = {"model": {**model.attrs["architecture"], "judge_width": JUDGE_WIDTH}}
    pipe = nlp.add_pipe("npc_combiner", config=config)
    old, new = shim_of(model).module, survey([], trees)
    symbols = {symbol for part in old.grammar for symbol in part.split()}
    grammar = [part for part in new["grammar"] if not symbols.issuperset(part.split())]
    labels = list(dict.fromkeys([*old.labels, *new["labels"]]))
    shim_of(pipe.model).build(labels=labels, grammar=sorted([*old.grammar, *grammar]))
    weights = old.state_dict()
    known = weights["scorer.labels.weight"][:-1]  # the last row, for any other label, never learns
    weights["scorer.labels.weight"] = torch.cat(
        [known, known.mean(0).expand(len(labels) + 1 - len(known), -1)]
    )
    shim_of(pipe.model).module.load_state_dict(weights, strict=False)
    return pipe


def train(
    start: Path,
    candidates: Path,
    output: Path,
    steps: int = 2000,
    grammar: list[Path] = typer.Option([], help="More trees, for their labels and rules."),  # noqa: B008
    without: list[str] = typer.Option([], help="A member to leave out."),  # noqa: B008
) -> None:
    """Add a judge to the combiner in the folder START, and save it in the folder OUTPUT."""
    fix_random_seed(0)
    random = Random(0)
    folders = [read_folder(candidates / name, without) for name in FOLDERS]
    pipe = with_judge(start, [tree for path in grammar for tree in read_trees(path)])
    network = shim_of(pipe.model).module.requires_grad_(False)
    network.variety, judge = 0.0, network.scorer.judge.requires_grad_(True)
    optimizer = torch.optim.AdamW(judge.parameters(), RATE, (0.9, 0.98), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / WARMUP, 1 - step / steps)
    )
    for _ in range(steps):
        drawn = random.choices(folders, list(FOLDERS.values()), k=BATCH)
        network.loss(*zip(*(draw(folder, random) for folder in drawn))).backward()
        torch.nn.utils.clip_grad_norm_(judge.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    pipe.to_disk(output)


if __name__ == "__main__":
    typer.run(train)
