import importlib
import sys

from spacy_npc.benepar import compat


def test_the_import_hook_is_there_only_until_benepar_loads_a_model(monkeypatch, tmp_path):
    name, finders, mended = "stand_in_for_benepar", list(sys.meta_path), []
    (tmp_path / f"{name}.py").write_text("ChartParser = 'defined'")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "meta_path", finders.copy())
    monkeypatch.setattr(compat, "_LOADED_WITH_A_MODEL", name)
    monkeypatch.setattr(
        compat, "mend_benepar", lambda: mended.append(sys.modules[name].ChartParser)
    )
    monkeypatch.delitem(sys.modules, "benepar", raising=False)
    for is_installed in (False, True):
        monkeypatch.setattr(compat, "find_spec", {"benepar": is_installed}.get)
        compat.mend_benepar_when_used()
        assert len(sys.meta_path) == len(finders) + is_installed
    assert sys.meta_path[0].find_spec("json") is None and not mended
    importlib.import_module(name)
    assert mended == ["defined"] and sys.meta_path == finders
