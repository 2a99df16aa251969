import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from spacy_npc.corpora.open_treebanks import tree_bytes
from spacy_npc.corpora.pinned import PinnedFiles, Share, checksum
from spacy_npc.corpora.recipes import RECIPES
from spacy_npc.errors import NpcError
from spacy_npc.trees.reading import parse_tree

RAW = b"( (CODE x))\n( (NP (NML (NN a) (NN b)) (NN c))))\n"
TREES = [parse_tree("(NP (NN a) (NN b) (NN c))")] * 2
SUM = checksum([tree_bytes(TREES)])
SHARES = [Share("masc", "dev", "owner/repo/commit/folder", ["1.mrg", "2 b.mrg"], SUM)]
FIRST, SECOND = "/owner/repo/commit/folder/1.mrg", "/owner/repo/commit/folder/2%20b.mrg"


def read_english(folder, host=None):
    parts = RECIPES["english"].treebank.read(PinnedFiles(SHARES, folder, host))
    return {
        part: [tree for each in documents for tree in each] for part, documents in parts.items()
    }


class Handler(BaseHTTPRequestHandler):
    """Gives each path's queued answers, and after them the right file.

    An answer is a body, a status, or a status with its Retry-After.
    """

    def do_GET(self):
        self.server.requests.append(self.path)
        queue = self.server.answers.get(self.path)
        answer = queue.pop(0) if queue else RAW
        if isinstance(answer, int):
            self.send_error(answer)
            return
        if isinstance(answer, tuple):
            self.send_response(answer[0])
            self.send_header("Retry-After", answer[1])
            self.end_headers()
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(RAW)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        host = f"http://127.0.0.1:{server.server_port}"
        server.requests, server.answers = [], {}
        server.fetch = lambda: read_english(tmp_path, host)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_files_are_fetched_once_and_cleaned(server):
    assert server.fetch() == server.fetch() == {"dev": TREES}
    assert server.requests == [FIRST, SECOND]


@pytest.fixture
def pauses(monkeypatch):
    seconds = []
    monkeypatch.setattr("urllib3.util.retry.time.sleep", seconds.append)
    return seconds


def test_a_busy_server_is_waited_for(server, pauses):
    server.answers[SECOND] = [503, (429, "7")]
    assert server.fetch()["dev"] == TREES
    assert pauses == [7]


@pytest.mark.parametrize("answers", [[404], [RAW[:20]], [(429, "1")] * 7], ids=str)
def test_a_failed_download_is_named_and_the_next_run_resumes(server, pauses, tmp_path, answers):
    server.answers[SECOND] = list(answers)
    with pytest.raises(NpcError, match=r"2%20b\.mrg cannot be fetched"):
        server.fetch()
    assert [path.name for path in (tmp_path / "masc").iterdir()] == ["1.mrg"]
    assert server.fetch()["dev"] == TREES
    assert server.requests.count(FIRST) == 1


def test_a_damaged_cache_is_fetched_again(server, tmp_path):
    server.fetch()
    (tmp_path / "masc/1.mrg").write_bytes(b"\0")
    assert server.fetch()["dev"] == TREES


def test_other_trees_from_the_server_are_refused(server):
    server.answers[FIRST] = [RAW.replace(b"NN", b"JJ")] * 2
    with pytest.raises(NpcError, match="expected checksum"):
        server.fetch()


def test_the_users_folder_is_checked_and_never_changed(tmp_path):
    (tmp_path / "masc").mkdir()
    for name in SHARES[0].files:
        (tmp_path / "masc" / name).write_bytes(RAW.replace(b"\n", b"\r\n"))
    assert read_english(tmp_path)["dev"] == TREES
    (tmp_path / "masc/1.mrg").write_text("(NN other)")
    with pytest.raises(NpcError, match=r"dev files \(1\.mrg to 2 b\.mrg\).*checksum"):
        read_english(tmp_path)
    assert (tmp_path / "masc/1.mrg").read_text() == "(NN other)"
