"""Finding the weights and configs that ship in the package.

A model's folder is named `LANG_NAME`, and those names alone say which languages have which parsers.
"""

from pathlib import Path

from spacy_npc.errors import NpcError

BUNDLED_WEIGHTS = Path(__file__).parent / "weights"
BUNDLED_CONFIGS = Path(__file__).parent / "configs"

PARSERS = ("fast", "balanced", "accurate")  # from the quickest
DEFAULT_PARSER = "balanced"
DEFAULT_LANGUAGE = "en"
NO_PARSER = "none"  # as a combiner's `pretrained`


def bundled_folder(lang: str | None, name: str) -> Path | None:
    """Return the folder of a language's parser, "combiner" or "functions", if it has one."""
    folder = BUNDLED_WEIGHTS / f"{lang}_{name}"
    return folder if folder.is_dir() else None


def bundled_parsers(lang: str | None) -> list[str]:
    """List the names of a language's parsers, from the quickest."""
    return [name for name in PARSERS if bundled_folder(lang, name)]


def default_parser(lang: str | None) -> str | None:
    """Name the parser that a language gets unless one is asked for, or None if it has none."""
    names = bundled_parsers(lang)
    return DEFAULT_PARSER if DEFAULT_PARSER in names else next(iter(names), None)


def bundled_languages() -> list[str]:
    """List the languages that have a parser."""
    langs = {folder.name.partition("_")[0] for folder in BUNDLED_WEIGHTS.glob("*_*")}
    return sorted(filter(bundled_parsers, langs))


def bundled_combiner(lang: str | None) -> Path | None:
    """Return the folder of a language's combiner. Those that have a parser share one."""
    shared = bundled_folder("mul", "combiner") if bundled_parsers(lang) else None
    return bundled_folder(lang, "combiner") or shared


def describe_bundled_parsers() -> str:
    """List all the bundled parsers in a sentence, for an error message."""
    listed = (f"{lang} ({', '.join(bundled_parsers(lang))})" for lang in bundled_languages())
    return f"The bundled parsers are for {', '.join(listed)}."


def require_parser(lang: str | None, name: str | None = None) -> Path:
    """Return the folder of a language's parser, by default its usual one, or raise `NpcError`."""
    if folder := bundled_folder(lang, name or default_parser(lang) or DEFAULT_PARSER):
        return folder
    if bundled_parsers(lang):
        cause, remedy = f"under the name '{name}' ", "Choose one of those"
    else:
        cause, remedy = "", "For another language, train one (see docs/languages.md)"
    raise NpcError(
        f"No parser is bundled {cause}for '{lang}'. {describe_bundled_parsers()} {remedy}."
    )


def require_parser_name(name: str | None) -> None:
    """Refuse a name that no language's parser can have."""
    if name is not None and name not in PARSERS:
        raise NpcError(f"No pretrained parser is called {name!r}. Choose {', '.join(PARSERS)}.")


def find_config(name_or_path: str | Path) -> Path:
    """Return the path of a config file, or of a bundled config that is named, like `efficiency`."""
    names = {file.stem: file for file in sorted(BUNDLED_CONFIGS.glob("*.cfg"))}
    path = Path(name_or_path)
    if path.is_file():
        return path
    # `configs/` in a clone is a link, which Git on Windows does not make.
    if path.parent.as_posix() in (".", "configs") and path.stem in names:
        return names[path.stem]
    raise NpcError(f"{path}: no such file. Name a config file, or one of {', '.join(names)}.")
