"""Repeat the experiment of Yang et al. (2017): several combiners over the same members' trees."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from spacy_npc.combiner import tuning
from spacy_npc.combiner.ensemble import Ensemble
from spacy_npc.components.combiner import Combiner
from spacy_npc.corpora.corpus import SPLITS, part_path, read_corpus
from spacy_npc.errors import NpcError
from spacy_npc.files import replacing_folder
from spacy_npc.training.candidate_corpus import GOLD_FILE, member_files, read_candidates
from spacy_npc.training.candidates import read_tree_files, write_candidates
from spacy_npc.trees.tree import Tree

SCORED_SPLITS = ("dev", "test")
REPARSING = "reparsing"


def collect_members(corpus: Path, members: Path, output: Path) -> list[str]:
    """Make `output/SPLIT` from each `members/NAME/SPLIT.trees`. Return the names.

    Where the corpus has parts, such as `dev.masc`, a member may have those files instead.
    """
    parts = read_corpus(corpus).parts
    folders = sorted(file.parent for file in members.glob("*/train.trees"))
    if not folders:
        raise NpcError(
            f"{members} has no member's trees. Give a folder with NAME/train.trees, NAME/dev.trees "
            "and NAME/test.trees for each parser (--vars.members in `spacy project run`)."
        )
    if output.exists() and any(
        each.name not in SPLITS or not (each / GOLD_FILE).is_file() for each in output.iterdir()
    ):
        raise NpcError(f"{output} holds something other than candidates. Choose another folder.")
    with replacing_folder(output) as new:
        for split in SPLITS:
            for folder in folders:
                pieces = [part for part in parts if part.startswith(f"{split}.")]
                if part_path(folder, split).is_file() or not pieces:
                    pieces = [split]
                golds: list[Tree] = []
                trees: list[Tree | None] = []
                for piece in pieces:
                    files = {folder.name: part_path(folder, piece)}
                    gold, columns = read_tree_files(part_path(corpus, piece), files)
                    golds += gold
                    trees += columns[folder.name]
                write_candidates(new / split, golds, {folder.name: trees}, {})
    return [folder.name for folder in folders]


class Experiment:
    """Runs combiners on the dev and test candidates. Whatever is tuned is tuned on dev."""

    def __init__(self, candidates: Path) -> None:
        self.candidates = candidates
        read = {split: list(read_candidates(candidates / split)) for split in SCORED_SPLITS}
        self.names = list(member_files(candidates / "dev"))
        if not self.names or self.names != list(member_files(candidates / "test")):
            raise NpcError(f"{candidates}: dev and test need the same members. Collect them again.")
        self.golds = {split: [row.gold for row in rows] for split, rows in read.items()}
        self.rows = {
            split: [[row.members[name] for name in self.names] for row in rows]
            for split, rows in read.items()
        }

    def gold_file(self, split: str) -> Path:
        return self.candidates / split / GOLD_FILE

    def run(
        self, combiners: Mapping[str, Combiner]
    ) -> Iterator[tuple[str, str, Sequence[Tree | None]]]:
        """Yield each system's name, split and trees: tuned reparsing first, then the combiners."""
        weights, threshold, _ = tuning.tune(self.golds["dev"], self.rows["dev"])
        for split, rows in self.rows.items():
            yield REPARSING, split, [Ensemble.of(row, weights, threshold).by_rule() for row in rows]
        for system, combiner in combiners.items():
            if combiner.trained_on not in (None, self.names):
                raise NpcError(
                    f"The combiner {system} was trained on {', '.join(combiner.trained_on or ())}, "
                    f"and {self.candidates} has {', '.join(self.names)}. Train it on these."
                )
            settings: tuple = (weights, threshold)  # for the sentences that it leaves to the vote
            if combiner.model is not None and not combiner.model.attrs["fixed_members"]:
                tuned = tuning.tune_any(self.golds["dev"], self.rows["dev"], combiner.combine_rows)
                settings = tuned.weights, tuned.threshold
            for split, rows in self.rows.items():
                yield system, split, combiner.combine_rows(rows, *settings)
