"""What benepar 0.2.0 needs to run on current transformers, and in spawned processes."""

import sys
from functools import partial
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from typing import Any

from spacy.tokens import Token

# benepar imports this module when it loads its first model, and not before.
_LOADED_WITH_A_MODEL = "benepar.parse_chart"
EXTENSIONS_MODULE = "benepar.integrations.spacy_extensions"


def _ask_span(name: str, token: Token) -> Any:
    return token.doc[token.i : token.i + 1]._.get(name)


def replace_lambda_getters() -> None:
    """Replace the lambdas among benepar's Token extensions with functions that can be pickled.

    spaCy pickles all extensions for the processes that it spawns.
    """
    for name in ("labels", "parse_string", "parent"):
        _, _, getter, _ = Token.get_extension(name) or (None,) * 4
        if getattr(getter, "__module__", None) == EXTENSIONS_MODULE:
            Token.set_extension(name, getter=partial(_ask_span, name), force=True)


def _build_inputs_with_special_tokens(tokenizer: Any, token_ids: list[int]) -> list[int]:
    probe = tokenizer("a", return_special_tokens_mask=True)
    ids, special = probe["input_ids"], probe["special_tokens_mask"]
    first, after_last = special.index(0), len(special) - special[::-1].index(0)
    return [*ids[:first], *token_ids, *ids[after_last:]]


def _load_state_dict(parser: Any, state: dict[str, Any], **options: Any) -> Any:
    """Load weights, whether or not they have `position_ids`, which older transformers saved."""
    from torch.nn import Module

    given = {key: value for key, value in state.items() if not key.endswith("position_ids")}
    own = {key: value for key, value in parser.state_dict().items() if key.endswith("position_ids")}
    return Module.load_state_dict(parser, given | own, **options)


def mend_benepar() -> None:
    """Let benepar load its models, old exports among them, on any release of transformers."""
    from transformers import PreTrainedTokenizerBase

    method = "build_inputs_with_special_tokens"  # which transformers 5 removed
    if not hasattr(PreTrainedTokenizerBase, method):
        setattr(PreTrainedTokenizerBase, method, _build_inputs_with_special_tokens)
    sys.modules[_LOADED_WITH_A_MODEL].ChartParser.load_state_dict = _load_state_dict


class _BeneparWatcher(MetaPathFinder):
    """An import hook that calls `mend_benepar` when benepar imports its model, and then leaves."""

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if fullname != _LOADED_WITH_A_MODEL:
            return None
        # A new list, since the import under way is going through the old one.
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
        spec: Any = PathFinder.find_spec(fullname, path)
        run = spec.loader.exec_module

        def run_and_mend(module: Any) -> None:
            run(module)
            mend_benepar()

        spec.loader.exec_module = run_and_mend
        return spec


def mend_benepar_when_used() -> None:
    """Let the stock `benepar` component load too, without importing transformers until it does."""
    if _LOADED_WITH_A_MODEL in sys.modules:
        mend_benepar()
    elif "benepar" in sys.modules or find_spec("benepar"):
        sys.meta_path.insert(0, _BeneparWatcher())
