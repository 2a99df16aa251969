"""Write runs of sentences in the many ways in which people and programs do.

A sample is a text with a CUT before each sentence. Its style, layout and oddities are drawn anew
each time, so that the network never sees one twice.
"""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from sources import CUT, LINE, PARAGRAPH, STOP, UNKNOWN, Piece, text_of

from spacy_npc.trees.tree import Tree

_STYLES = {
    "typed": 56,
    "lines": 14,  # a sentence or a message on each line
    "lower": 3,
    "sloppy": 4,
    "tokens": 3,  # as in a Doc that is made from words
    "upper": 1,
}
_EMOJI = ["☺", "☺", "☺", "☺☺", "☺☺☺", "☺ ☺", ":)", ":-)", ";)", ":(", ":D", "<3"]
_ELLIPSES = ["...", "...", "…", "..", "....", " ...", "....."]
_BULLETS = [*"--**••◦▪●·–+>o→☺\uf0b7\uf0a7"]
_ROMAN = ["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii", "xiii"]
_CHINESE_NUMBERS = "一二三四五六七八九十"
_PUNCTUATION = re.compile(r"[^\w\s'\x01\x02]|_|(?<!\w)'|'(?!\w)")
_CLITIC = re.compile(r"(?<=\w)(n't|'(?:s|m|d|re|ve|ll))\b")
_WORD = re.compile(r"[^\W\d_]+")


class Sample(NamedTuple):
    text: str
    is_bare: bool


def chance(probability: float) -> bool:
    return random.random() < probability


def without_stop(text: str) -> str:
    return re.sub(r"\s*[.!?…。！？]+$", "", text) or text


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def at_random(pattern: str, text: str, change: Callable[[str], str]) -> str:
    """Change one of the pattern's matches, if it has any."""
    if not (matches := list(re.finditer(pattern, text))):
        return text
    match = random.choice(matches)
    return text[: match.start()] + change(match[0]) + text[match.end() :]


class Writer:
    """Draws samples of one language. Its trees give the phrases for headings and lists."""

    def __init__(self, lang: str, trees: Iterable[Tree], pieces: Sequence[Piece]) -> None:
        self.lang, self.space = lang, "" if lang == "zh" else " "
        self.phrases: dict[str, list[str]] = defaultdict(list)
        self.lead_ins: dict[str, list[str]] = defaultdict(list)
        for tree in trees:
            self._take_phrases(tree)
        counts = Counter(word.lower() for piece in pieces for word in _WORD.findall(piece.text))
        self.common = {word for word, count in counts.items() if count * 300_000 > counts.total()}
        self.names = [each for each in self.phrases["NP"] if each.istitle() and len(each) < 18]
        self.names = self.names or [each for each in self.phrases["NP"] if len(each) < 4]
        greetings = (piece.text for piece in pieces if len(piece.text) < 25)
        self.greetings = [text for text in greetings if re.fullmatch(r"[A-Z][a-zA-Z ]+,", text)]

    def _take_phrases(self, tree: Tree) -> None:
        for label, start, end in tree.brackets:
            if label not in ("NP", "VP", "PP", "SBAR") or end - start > 22:
                continue
            kind = f"VP {tree.tags[start]}" if label == "VP" else label
            phrase = text_of(tree.words[start:end], tree.tags[start:end], self.lang)
            if phrase[:1].isalnum() and tree.tags[start] not in ("PRP", "POS"):
                self.phrases[kind].append(phrase)
                if 2 <= start <= 25 and end == len(tree) - 1 and tree.words[start - 1].isalpha():
                    lead_in = text_of(tree.words[:start], tree.tags[:start], self.lang)
                    self.lead_ins[kind].append(lead_in)

    def sample(self, source: Sequence[Piece], oddity: float, bare: float) -> Sample:
        """Draw a run of sentences.

        `oddity` scales how often things are added to it. `bare` is the chance that it is written
        as by a speech recogniser.
        """
        style = "bare" if chance(bare) else random.choices(list(_STYLES), [*_STYLES.values()])[0]
        pieces = self._run(source)
        if style == "bare":
            pieces = self._bare(pieces)
        else:
            pieces = self._styled(self._with_oddities(pieces, oddity), style)
        if style == "lines":
            pieces = self._in_lines(pieces)
        elif style != "bare":
            for insert, probability in self._insertions():
                if chance(probability * oddity):
                    at = random.choice([0, len(pieces), random.randint(0, len(pieces))])
                    before = [
                        *pieces[:at][:-1],
                        *(Piece(t, PARAGRAPH) for t, _ in pieces[:at][-1:]),
                    ]
                    pieces = [*before, *insert(source), *pieces[at:]]
        text = self._joined(pieces)
        if chance(0.03 if style == "lines" else 0.1 if style == "bare" else 0.25):
            text = self._wrapped(text)
        elif style == "typed" and not self.space and chance(0.4):  # a break inside a word or phrase
            text = at_random(r"(?<=[一-鿿])(?=[一-鿿])", text, lambda _: "\n")
        elif style == "typed" and chance(0.08):  # one break, where a line might have ended
            text = at_random(r"(?<=[a-z,]) (?=[A-Z\d(])", text, lambda _: "\n")
        if self.lang == "en" and "\n" in text and style != "bare" and chance(0.04):
            text = _quoted(text)
        if self.lang in ("es", "fr") and style != "bare":
            text = _romance(text, self.lang)
        return Sample(text, style == "bare")

    def _insertions(self) -> list[tuple[Callable[[Sequence[Piece]], list[Piece]], float]]:
        greeting = 0.04 if self.greetings else 0
        lists = [(self._completing_list, 0.14), (self._separate_list, 0.12)]
        return [(self._heading, 0.12), *lists, (self._greeting, greeting)]

    def _run(self, source: Sequence[Piece]) -> list[Piece]:
        at = random.randrange(len(source))
        is_paragraph = chance(0.3)
        for _ in range(6 if is_paragraph else 0):
            at -= at > 0 and source[at - 1].gap in (" ", "")
        room = random.choice([60, 150, 300, 500, 700, 800]) // (1 if self.space else 4)
        pieces = []
        for piece in source[at : at + 20]:
            pieces.append(piece)
            room -= len(piece.text)
            if room < 0 or (is_paragraph and piece.gap == PARAGRAPH):
                break
        return pieces

    def _bare(self, pieces: list[Piece]) -> list[Piece]:
        apostrophes = random.choices([r"\1", r" \1", None], [6, 2, 1.5])[0]
        keeps_inner = chance(0.4)  # as in 3.5 and e-mail
        is_cased, is_one_line = chance(0.06), chance(0.9)
        bare = []
        for text, gap in pieces:
            text = text.replace("’", "'")
            if keeps_inner and self.space:
                text = re.sub(r"(?<!\w)[^\w\s\x02]+|[^\w\s\x02]+(?!\w)", " ", text)
            else:
                text = _PUNCTUATION.sub(self.space, text)
            text = _CLITIC.sub(apostrophes, text) if apostrophes else text.replace("'", "")
            if text := " ".join((text if is_cased else text.lower()).split()):
                bare.append(Piece(text, self.space if is_one_line or gap == " " else gap))
        return bare or pieces

    def _styled(self, pieces: list[Piece], style: str) -> list[Piece]:
        def sloppy(text: str) -> str:
            text = without_stop(text) if chance(0.2) else text
            return text[0].lower() + text[1:] if chance(0.4) else text

        def tokens(text: str) -> str:
            if not self.space:
                return re.sub(r"(?<=\S)(?=\S)", lambda _: " " * chance(0.6), text)
            text = re.sub(r"""([,;:!?()"“”]|\.(?=["”)]*$))""", r" \1 ", _CLITIC.sub(r" \1", text))
            return " ".join(text.split())

        changes = {"lower": str.lower, "upper": str.upper, "sloppy": sloppy, "tokens": tokens}
        change = changes.get(style, str)
        gap_of = {"": " "} if style == "tokens" else {}
        return [Piece(change(text), gap_of.get(gap, gap)) for text, gap in pieces]

    def _with_oddities(self, pieces: list[Piece], oddity: float) -> list[Piece]:
        note = random.choice(["[{}]", "[{}]", "{}", "{}", "²", "²²", "[{}][7]", "{},9", "{}–19"])
        changes: list[tuple[Callable[[str], str], float]] = [
            (lambda text: self._with_note(text, note), 0.06),
            (self._with_emoji, 0.05),
            (self._with_ellipsis, 0.05),
            (self._with_abbreviation, 0.2),
            (self._with_letters, 0.08 if self.space else 0),
            (self._as_speech, 0.06 if self.lang == "en" else 0.15 if self.space else 0.4),
            (self._with_inner_stop, 0.04 if self.space else 0.25),
        ]
        for change, probability in changes:
            if chance(probability * oddity):
                pieces = [Piece(change(text) if chance(0.5) else text, gap) for text, gap in pieces]
        if not self.space and chance(0.1):
            narrow = dict(zip(map(ord, "，！？；：（）" + "。" * chance(0.3)), ",!?;:()."))
            pieces = [Piece(text.translate(narrow), gap) for text, gap in pieces]
        elif not self.space and chance(0.2):  # the treebank has few questions and exclamations
            pieces = [Piece(re.sub("。$", random.choice("。！？"), t), gap) for t, gap in pieces]
        return pieces

    def _with_note(self, text: str, note: str) -> str:
        mark = note.format(random.randint(1, random.choice([9, 60, 150])))
        if chance(0.3):
            text = at_random(r"[a-z][,;]|[a-z]{4}(?= )|，", text, lambda word: word + mark)
        if not re.search(r"""(?:\D|\d{4}(?=.$))[.?!。]["”)]?$""", text):
            return text
        if note[0] == "[" and chance(0.15):
            return text + random.choice([" " + mark, "[a]", "[citation needed]", "[note 2]"])
        return text + mark if text[-2:-1].isalpha() or not mark[0].isdigit() else text

    def _with_emoji(self, text: str) -> str:
        emoji = random.choice([self.space] * 3 + [""]) + random.choice(_EMOJI)
        if chance(0.15):
            return at_random(r"(?<=\w)(?= [a-z])|(?=，)", text, lambda _: emoji)
        return (without_stop(text) if chance(0.55) else text) + emoji

    def _with_ellipsis(self, text: str) -> str:
        dots = random.choice(_ELLIPSES if self.space else ["...", "……", "…"])
        if chance(0.4 if self.space else 0.85):
            dots = random.choice([dots, " . . ."]) if self.space else dots
            return at_random(
                r"(?<=\w),?(?= [a-z])|，|(?<=[一-鿿]{2})(?=[我你他是])", text, lambda _: dots
            )
        return without_stop(text) + (dots if self.space else "……")

    def _with_abbreviation(self, text: str) -> str:
        """Shorten a word in a way that no list of abbreviations would hold."""
        if not self.space:
            letters = "".join(
                f"{random.choice('ABCDEKMNPSU')}." for _ in range(random.randint(1, 3))
            )
            word = random.choice([letters, letters, "No.1", "Dr.", "Inc.", "3.5"])
            return at_random(r"(?<=[在的了和是于])(?=\w)", text, lambda _: word)

        def shortened(word: str) -> str:
            consonants = word[0] + re.sub("[aeiou]", "", word[1:])
            size = random.randint(2, 4)
            short = random.choice(
                [word[:size], consonants[:size], consonants[: size - 1] + word[-1]]
            )
            return word if short.lower() in self.common or len(short) < 2 else f"{short}."

        def coined() -> str:
            word = "".join(_WORD.findall(random.choice(self.phrases["NP"]))[-1:]) or "number"
            return shortened(word.capitalize())

        kind = random.random()
        if kind < 0.25:  # a title before a name
            titles = " ".join(coined() for _ in range(random.choice([1, 1, 2])))
            return at_random(r"(?<=[a-z,] )(?=[A-Z][a-z]{2})", text, lambda _: f"{titles} ")
        if kind < 0.45:  # a label or a currency before a number
            number = random.choice(["{}", "{}", "{}.2", "{}.000", "{}a"]).format(
                random.randint(1, 60)
            )
            place = r"(?<=[a-z] )\d[\d.,]*\b|(?<=[a-z]{2} )(?:the [a-z]{4,}|[A-Z][a-z]+)(?=[ .,])"
            return at_random(place, text, lambda _: f"{coined()} {number}")
        word = r"\b[A-Z][a-z]{3,}(?=[ ,])" if kind < 0.8 else r"\b[a-z]{5,}(?=,| [a-z\d(])"
        return at_random(word, text, shortened)

    def _with_letters(self, text: str) -> str:
        """Put initials before a name, or end on a letter, a unit or an abbreviation."""
        first, second = random.sample("ABCDEFGHJKLMNPRSTVWX", 2)
        if chance(0.4):
            initials = random.choice(["{}. ", "{}. {}. ", "{}.{}. ", "{}.-{}. "]).format(
                first, second
            )
            name = r"(?<=[a-z,] )(?=[A-Z][a-z]{2})|^(?=[A-Z][a-z]+ [A-Z])"
            return at_random(name, text, lambda _: initials)
        amount, unit = random.randint(1, 99), (first + second).lower()[: random.randint(1, 2)]
        if chance(0.5):
            return re.sub(r"(?<= [a-z]{2} )\w+(?=\.$)", f"{amount} {unit}", text)
        return re.sub(r"(?<=[a-z]{4})(?=\.$)", f" {first}", text)

    def _as_speech(self, text: str) -> str:
        """Make a sentence an exclamation, a question or a quotation."""
        if '"' in text or "“" in text or len(text) > (110 if self.space else 40):
            return text
        stop, name = random.choice("?!" if self.space else "。？！"), random.choice(self.names)
        said = without_stop(text) + stop
        if self.lang == "es":
            said = {"?": "¿", "!": "¡"}[stop] + said
        if self.lang == "en":
            name = random.choice([name, name, "I", f"Mr. {name}"])
            verb = random.choice(["said", "asked", "cried", "snapped", "whispered", "asks", "says"])
            quoted = random.choice(['"{}"', "“{}”"])
            if chance(0.6):  # so that a quotation before a name often does end a sentence
                return quoted.format(random.choice([said, text]))
            return f"{quoted.format(said)} {name} {verb}."
        if self.space:
            return random.choice(["{}", "{}", "{}", '"{}"', "— {}"]).format(said)
        name, verb = random.choice([name, *"他她我"]), random.choice("说问道喊")
        text = random.choice([f"“{said}”", f"{name}{verb}：“{said}”", f"“{said}”{name}{verb}。"])
        quotes = random.choice(["“”"] * 4 + ["「」", '""'])
        return text.replace("“", quotes[0]).replace("”", quotes[1])

    def _with_inner_stop(self, text: str) -> str:
        """Put a stop inside a sentence, in a title or a quotation."""
        stop = random.choice("!!?" if self.space else "！！？")
        title = random.choice(self.phrases[random.choice(["NP", *self.lead_ins])])
        if not self.space:
            other = random.choice(self.phrases["NP"])[:4]
            forms = [
                f"《{title[:5]}{stop}{other}》",
                f"《{title[:6]}{stop}》",
                f"（{title[:9]}{stop}）",
            ]
            inner = random.choice([*forms, f"“{title[:6]}{stop}”", f"“{title[:3]}{stop}”"])
            return at_random(
                r"(?<=[了的着说是声句在])(?=\w)|(?<=\w)(?=[就便的地])", text, lambda _: inner
            )
        if chance(0.6):
            return at_random(r"(?<= )[A-Z][a-z]+(?= [a-z]|,)", text, lambda word: word + stop)
        inner = random.choice([' "{}"', " ({})", " “{}”"]).format(capitalised(title) + stop)
        return at_random(r"(?<=[a-z])(?= [a-z])", text, lambda _: inner)

    def _in_lines(self, pieces: list[Piece]) -> list[Piece]:
        """Lay sentences out as notes, subtitles or chat."""
        dropped, joined = random.choice([1, 1, 1, 0.7, 0]), random.choice([0, 0, 0, 0.3])
        case = random.choice([str, str, str, str.lower, lambda text: text[0].lower() + text[1:]])
        speakers = random.sample(self.names, 2)
        label = random.choice(["{}: ", "{}: ", "[10:42] {}: ", "{}\t", "<{}> ", "- "] + [""] * 16)
        lines, starts_line = [], True
        for text, gap in pieces:
            text = case(text)
            text = label.format(random.choice(speakers)) + text if starts_line else text
            if starts_line := gap not in (" ", "") or not chance(joined):
                text = without_stop(text) if chance(dropped) else text
            lines.append(Piece(text, "\n" if starts_line else gap))
        return lines

    def _marks(self) -> Callable[[int], str]:
        """Choose how a list's items are marked."""
        first, part = random.choice([0, 0, 0, random.randint(0, 5)]), random.randint(1, 14)
        if chance(0.35):
            bullet = random.choice(_BULLETS) + random.choice("   \t")
            return lambda _: bullet
        counts: list[Callable[[int], object]] = [
            *[lambda rank: rank + 1] * 4,
            *[lambda rank: chr(97 + rank)] * 2,
            lambda rank: chr(65 + rank),
            lambda rank: _ROMAN[rank],
            lambda rank: _ROMAN[rank].upper(),
            *[lambda rank: f"{part}.{rank + 1}"] * 2,
            lambda rank: f"{part}.2.{rank + 1}",
        ]
        count = random.choice(counts)
        forms = (
            ["{}. ", "{} "] if "." in str(count(0)) else ["{}. ", "{}. ", "({}) ", "({}) ", "{}) "]
        )
        form = random.choice(forms).replace(" ", random.choice([" "] * 6 + ["\t", "  "]))
        if not self.space and chance(0.6):
            form = random.choice(["{}、", "（{}）"])
            count = random.choice([counts[0], lambda rank: _CHINESE_NUMBERS[rank % 10]])
        return lambda rank: form.format(count(first + rank))

    def _sentences(self, source: Sequence[Piece], count: int) -> list[str]:
        at = random.randrange(len(source))
        texts = [text for text, _ in source[at : at + 30] if len(text) < 170 and text[0].isalpha()]
        return [text for text in texts if STOP.search(text)][:count] or [source[at].text]

    def _heading(self, source: Sequence[Piece]) -> list[Piece]:
        shortest = min(self._sentences(source, 6), key=len)
        text = without_stop(shortest) if chance(0.4) else random.choice(self.phrases["NP"])
        if chance(0.5):  # as headlines are written
            text = re.sub(r"\b(?:[Tt]he|[Aa]n?) ", "", text)
        text = random.choice([capitalised] * 3 + [str.title, str.title, str.upper])(text)
        text = random.choice(
            ["{}"] * 7 + ["# {}", "## {}", "**{}**", "{}\n-----", "{}\n====="]
        ).format(text)
        text = self._marks()(0) + text if chance(0.2) else text
        following = self._sentences(source, 1)[0]
        return [Piece(text, random.choice(["\n", "\n", "\n\n"])), Piece(following, self.space)]

    def _greeting(self, source: Sequence[Piece]) -> list[Piece]:
        greeting = random.choice(self.greetings)
        lines = self._sentences(source, random.randint(1, 2))
        lines = [without_stop(each) for each in lines] if chance(0.4) else lines
        closing = random.choice(self.greetings)[: random.choice([None, -1])]
        texts = [greeting, *lines, closing, random.choice(self.names)][
            : random.choice([2, 4, 5, 5])
        ]
        return [Piece(text, random.choice(["\n", "\n", "\n\n"])) for text in texts]

    def _completing_list(self, source: Sequence[Piece]) -> list[Piece]:
        """Write a list that is one sentence with its lead-in."""
        kinds = list(self.lead_ins)
        sizes = [len(self.lead_ins[kind]) * (8 if kind == "VP VB" else 1) for kind in kinds]
        kind = random.choices(kinds, sizes)[0]
        lead_in = random.choice(self.lead_ins[kind])
        items = random.choices(self.phrases[kind], k=random.randint(2, 6))
        comma = random.choice([";", ";", ";", ",", "", ""] if self.space else "；；，")
        if comma == ";" and chance(0.25):  # the semicolons show that it is one sentence
            lead_in = without_stop(self._sentences(source, 1)[0])
        elif kind.startswith("VP") and chance(0.4):  # each item is written like a sentence
            comma = "." if self.space else "。"
        items = (
            [capitalised(item) for item in items]
            if chance(0.9 if comma == "." else 0.25)
            else items
        )
        items = [item + comma for item in items[:-1]] + items[-1:]
        if self.lang == "en" and comma in (",", ";") and chance(0.75):
            word = random.choice([" and", " or"])
            items[-2] += word
        gap = random.choice(
            ["\n"] * 5 + ["\n\n", "\n\n", "\n  ", "\n\t"] + [self.space] * (comma not in ".。")
        )
        marks = self._marks()
        colon = random.choice([":"] * 7 + ["", "—"]) if self.space else "："
        stop = ("." if self.space else "。") * (bool(comma) or chance(0.3))
        text = lead_in + colon + "".join(gap + marks(n) + item for n, item in enumerate(items))
        return [Piece(text + stop, PARAGRAPH)]

    def _separate_list(self, source: Sequence[Piece]) -> list[Piece]:
        """Write a list whose items stand alone, after a whole sentence, a label or nothing."""
        items, gaps = self._sentences(source, random.randint(2, 5)), ["\n"] * 4 + ["\n\n", "\n  "]
        kind = random.random()
        if kind < 0.3:
            items = random.choices(self.phrases["NP"], k=random.randint(2, 6))
            items = [item.split()[-1] for item in items] if chance(0.3) else items
            items = [capitalised(item) for item in items] if chance(0.6) else items
        elif kind < 0.45:
            case = random.choice([str, str, lambda text: text[0].lower() + text[1:]])
            items = [case(without_stop(item)) for item in items]
        else:
            if kind < 0.6 and self.phrases["VP VB"]:  # instructions
                items = [
                    capitalised(each) + "." for each in random.sample(self.phrases["VP VB"], 3)
                ]
            gaps += [self.space] * 3
        gap, marks = random.choice(gaps), self._marks()
        pieces = [Piece(marks(rank) + item, gap) for rank, item in enumerate(items)]
        if chance(0.65):
            label = capitalised(random.choice(self.phrases["NP"]))
            lead_in = label if chance(0.3) else without_stop(self._sentences(source, 1)[0])
            pieces.insert(0, Piece(lead_in + (":" if self.space else "："), gap))
        return [*pieces[:-1], pieces[-1]._replace(gap=PARAGRAPH)]

    def _joined(self, pieces: Sequence[Piece]) -> str:
        paragraph = random.choice(["\n\n"] * 4 + ["\n"] * 3 + ["\n    ", "\n\t"])
        space, is_run_on = "  " if chance(0.08) else " ", chance(0.3)
        text = ""
        for sentence, gap in pieces:
            if gap == PARAGRAPH and is_run_on and STOP.search(sentence):
                gap = self.space
            elif gap == self.space and chance(0.08):  # treebanks do not show their paragraphs
                gap = PARAGRAPH if STOP.search(sentence) else gap
            gaps = {PARAGRAPH: paragraph, LINE: random.choice(["\n", paragraph]), " ": space}
            text += CUT + sentence + gaps.get(gap, gap)
        return text.rstrip()

    def _wrapped(self, text: str) -> str:
        """Break lines as a mail program, an editor or a PDF does."""
        width = random.choice([random.randint(60, 82), random.randint(16, 125)])
        width = width if self.space else max(width // 3, 8)
        jitter, hyphenates = random.choice([0, 0, 0.08, 0.2]), chance(0.25)
        line_break = random.choice(["\n"] * 30 + ["\n\n", "\n   "])
        paragraphs = []
        for rest in text.split("\n"):
            lines = []
            while len(rest) > (room := round(width * (1 + random.uniform(-jitter, jitter)))):
                if hyphenates and re.fullmatch("[a-z]{6}", rest[room - 4 : room + 2]):
                    line, rest = rest[: room - 1] + "-", rest[room - 1 :]
                elif not self.space:
                    room += len(re.match(r"[^\w\x01“（《]*|", rest[room:])[0])
                    line, rest = rest[:room], rest[room:]
                elif (end := rest.rfind(" ", 8, room + 1)) > 0 or (end := rest.find(" ", 8)) > 0:
                    line, rest = rest[:end], rest[end:].lstrip()
                else:
                    break
                lines.append(line)
            paragraphs.append(line_break.join([*lines, rest]))
        return "\n".join(paragraphs)


def _quoted(text: str) -> str:
    """Quote as in mail. A line's mark goes with the sentence that follows it."""
    mark = random.choice(["> ", "> ", "> > ", ">> ", ">"])
    return re.sub(rf"(?m)^( *)([{CUT}{UNKNOWN}]?)(?=\S)", rf"\2{mark}\1", text)


def _romance(text: str, lang: str) -> str:
    """Set quotes and stops as French and Spanish printers do."""
    space = random.choice(" \xa0\u202f") if lang == "fr" and chance(0.8) else ""
    if chance(0.6):
        text = re.sub(r'"([^"]*)"', rf"«{space}\1{space}»", text)
    return re.sub(r"(?<=\w)(?=[?!;:](?:\s|$))", space, text)
