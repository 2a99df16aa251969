"""Under NumPy 1 on Windows an array of integers has 32 bits, unless it is given a dtype."""

import sys
from contextlib import contextmanager

import numpy as np
import pytest
from thinc.api import Adam

from tests.components.test_devices import COMBINERS, build, bundled_output, outputs

pytestmark = pytest.mark.usefixtures("quick_tokenizers")

MAKERS = ["array", "asarray", "arange", "cumsum", "concatenate", "full", "repeat", "fromiter"]


def is_wide(value):
    if isinstance(value, list | tuple):
        return any(map(is_wide, value))
    return value is np.int64 or (getattr(value, "dtype", None) == np.int64)


@contextmanager
def as_on_windows():
    """Narrow what the package gets from NumPy, where it neither asked for 64 bits nor gave them."""

    def narrowing(make):
        def narrowed(*args, **kwargs):
            made = make(*args, **kwargs)
            is_ours = sys._getframe(1).f_globals["__name__"].startswith("spacy_npc")
            if is_ours and made.dtype == np.int64 and not is_wide([*args, *kwargs.values()]):
                return made.astype(np.int32)
            return made

        return narrowed

    with pytest.MonkeyPatch.context() as patch:
        for name in MAKERS:
            patch.setattr(np, name, narrowing(getattr(np, name)))
        yield


@pytest.mark.parametrize("name", ["en_fast", "en_balanced"])
def test_the_bundled_models_give_the_same_trees(name):
    expected = bundled_output(name)
    with as_on_windows():
        assert bundled_output(name) == expected


@pytest.mark.parametrize("kind", ["recurrent", "feed-forward", "tok2vec", "bert", *COMBINERS])
def test_every_architecture_trains_and_parses(kind, request):
    nlp, examples = build(kind, request)
    batch = examples(nlp)
    assert sum(nlp.update(batch, sgd=Adam(0.001)).values()) > 0
    expected = outputs(nlp, examples)
    with as_on_windows():
        assert outputs(nlp, examples) == expected
        assert sum(nlp.update(batch, sgd=Adam(0.001)).values()) > 0
