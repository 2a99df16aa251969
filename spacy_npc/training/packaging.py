"""Build wheels of a pipeline and of spacy_npc itself, without the network.

The name spacy-npc is not ours on any index, so the pipeline's wheel must not require it: pip would
fetch whatever a stranger had published. Our own wheel lies beside it instead.
"""

import base64
import hashlib
import sys
import tempfile
import zipfile
from collections.abc import Mapping
from contextlib import redirect_stdout
from importlib import metadata
from pathlib import Path

from spacy.cli.package import package
from spacy.util import load_meta

from spacy_npc.errors import NpcError
from spacy_npc.files import files_in, replacing

_LIBRARY = Path(__file__).parents[1]
_WHEEL = "Wheel-Version: 1.0\nGenerator: spacy-npc\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
_NEEDS_LIBRARY = """from importlib.util import find_spec

if not find_spec("spacy_npc"):
    raise ImportError("This pipeline needs spacy_npc. Install the wheel that came beside its own.")
"""


def build_wheels(pipeline: Path, output: Path, name: str | None = None) -> list[Path]:
    """Write the wheels of spacy_npc and of a saved pipeline to `output`, and return their paths."""
    if not (pipeline / "config.cfg").is_file():
        raise NpcError(f"{pipeline} is not a saved pipeline. Name one, such as a model-best.")
    name = name or load_meta(pipeline / "meta.json")["name"]
    if not (name.isascii() and name.isidentifier()) or name.strip("_") != name:
        raise NpcError(f"{name!r} cannot name a package. Give a --name such as my_parser.")
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(sys.stderr):
        (check := Path(scratch, "needs_spacy_npc.py")).write_text(_NEEDS_LIBRARY)
        package(pipeline, Path(scratch), code_paths=[check], name=name, create_sdist=False)
        (project,) = Path(scratch).glob("*-*")
        module, meta = project.name.partition("-")[0], load_meta(project / "meta.json")
        (project / "meta.json").rename(project / module / "meta.json")
        needs = (each.replace("_", "-") for each in meta["requirements"])
        fields = [
            "Metadata-Version: 2.1",
            f"Name: {module}",
            f"Version: {meta['version']}",
            f"Summary: {' '.join(meta['description'].split())}",
            *(f"Requires-Dist: {each}" for each in needs if not each.startswith("spacy-npc")),
        ]
        info = {
            "METADATA": "\n".join(fields) + "\n",
            "entry_points.txt": f"[spacy_models]\n{module} = {module}\n",
        }
        wheel = _write_wheel(project / module, meta["version"], info, output)
    own = metadata.distribution("spacy-npc")
    info = {
        # A clone's own record of an editable install has the older name.
        "METADATA": own.read_text("METADATA") or own.read_text("PKG-INFO") or "",
        "entry_points.txt": own.read_text("entry_points.txt") or "",
        "licenses/LICENSE": own.read_text("licenses/LICENSE") or "",
    }
    return [_write_wheel(_LIBRARY, own.version, info, output), wheel]


def _write_wheel(module: Path, version: str, info: Mapping[str, str], output: Path) -> Path:
    """Zip a package's folder with its metadata. pip's own builders would need the network."""
    stem, record = f"{module.name}-{version}", []
    wheel = output / f"{stem}-py3-none-any.whl"
    with replacing(wheel) as part, zipfile.ZipFile(part, "w") as archive:

        def add(name: str, data: bytes) -> None:
            archive.writestr(name, data)
            hashed = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
            record.append(f'"{name}",sha256={hashed},{len(data)}\n')

        for file in files_in(module):
            if "__pycache__" not in file.parts:
                add(file.relative_to(module.parent).as_posix(), file.read_bytes())
        for name, text in {**info, "WHEEL": _WHEEL}.items():
            add(f"{stem}.dist-info/{name}", text.encode())
        name = f"{stem}.dist-info/RECORD"
        archive.writestr(name, "".join(record) + f"{name},,\n")
    return wheel
