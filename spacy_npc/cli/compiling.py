"""`spacy-npc compile`"""

from spacy_npc.cli import job_options as options
from spacy_npc.cli.options import Lang, Pretrained

# This and the default use every kernel that the bundled models do, and need no download.
_ALL_KINDS = ("fast", None)


def compile_ahead(
    model: options.Model = None, pretrained: Pretrained = None, lang: Lang = None
) -> None:
    """Compile for this processor now, so that the first parse need not.

    Run it when you build an image. The code is kept beside the package, else in your home folder,
    or in NUMBA_CACHE_DIR if that is set. The folder must still be writable when you parse.
    `--pretrained accurate` or `--lang` also fetches that model's encoder.

    Example: spacy-npc compile
    """
    from spacy_npc.components.loading import load_pipeline
    from spacy_npc.kernels.precision import INSTRUCTIONS

    for name in [pretrained] if model or pretrained or lang else _ALL_KINDS:
        load_pipeline(model, name, lang)("The assets are sold.")
    print(f"Compiled for this processor ({INSTRUCTIONS}).")
