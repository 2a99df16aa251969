import pytest
from spacy.tokens import Doc

from spacy_npc.doc.sentences import sentences_of
from tests.helpers import BLANK


@pytest.mark.parametrize(
    "text",
    [
        "Owls hunt.|Birds sing!|Why?",
        "owls hunt.|birds sing.",
        'He left.|"Stay," she said.|(It rained.)|So it goes.',
        '"Why?" he asked.|“Go.”|She went.',
        "Mr. Smith paid $3.50 ... and left.|$5 is less.",
        "A Heading\n\n|The text\ngoes on\n\nand on.",
        "What?!|No.",
        "It costs money.|#1 is best.|- Next item",
        "1. Introduction\n\n|12. We have 3.|Go.",
        "Lee et al. (2004) show it in Fig. 2 of Vol. 3.|MR. HARVEY said no.|Then he left.",
        "It is run by Smith & Co.|The U.S. Army is not, e.g. The Hague's.",
        '"We are star stuff."|-- Carl Sagan',
        '"We are star stuff."\n|-- Carl Sagan & Co.\n|The end',
        "It took 20 ms.|Cells died.|She has MS.|She said no.|(He left.)|I say no.|3 agree.",
        "Stop! -- he said.|See ext.",
        "\n\nOwls hunt.\n\n",
        '"Is it late?" she asked.|"Sit down!" he said.|"Why?" I asked.|“Go!” Mr. Lee said.',
        '"Is it late?"|She asked again.|"Go!"|John left.',
        "i like it.|do you?|yes!|me too",
        "We chose plan B.|It worked.|Take vitamin C.|Doctors do.|So do I.|Then J. K. Lee came.",
        "It weighs approx. ten kilos, or approx. 22 lbs. in all.|Add 1 tsp. salt, etc.|Stir.",
        "K. He and John F. Kennedy met Capt. Cook.|A. The answer is no.",
        "She got a B.|Both passed.|Take route C.|Lorries do.|It is ca. five miles, or 9 min. away.",
        "Profit rose to $630m.|Sales rose too.|The sum equals $m$.|The proof is short.",
        'It weighs 5 g.|Mice ate it in 3D.|Firms like AT&T.|"Go," he said.|It is 5 m. tall.',
        "In 1984 J. Smith met J.-P. Sartre for $5m. (He paid.)|1A. Risks are small.",
        'He left .|" Stay . "|" Go , " she said .',
        # Lists and headings
        "1.Open it\n|2.Close it",
        "Step 1: Open the lid\n|Step 2: Pour water",
        "1 - Open it\n|2 - Close it",
        "→ fast\n|→ cheap\n|✅ done\n|✅ paid",
        "-milk\n|-two eggs\n|o\tbrown\n|o\twhite",
        "**Summary**\n|Sales rose.",
        "INTRODUCTION\n|Parsing is hard.",
        "1. Introduction\n|Parsing is hard.",
        "1. Open the box\n|2. Remove the cable",
        "> 1. Open the box\n|> 2. Remove the cable\n|> > - gently\n|> > - and slowly",
        "Steps\n|1) open the box\n|2) remove the cable\n|Then switch it on.",
        "Bring:\n|• a tent\n|• two mats\n|•rope",
        "You need\n|- flour\n|- eggs from\n  Kent\n|  * brown\n|  * white\n\n|mix them",
        "We may\n|(a) close it, or\n|(b) sell it.\n|i. first\n|ii. second",
        "A. Scope\r\n|B. Terms of\r\nUse",
        "9. Pay the\nfee\n|10. Leave.|Go home.\n|10.1 Rest",
        "# A heading\n|The text.\n|## 2. Another\n|more text",
        "A heading\n=========\n|The text.",
        "Introduction\n|Parsers find phrases in text.",
        "Getting started\n|The package is small.",
        # Hard-wrapped prose
        "The home side won the last match of the year by\n3 - 1, and the\n-ing forms stay.",
        "The number of people who came to the meeting was\n12.|Nobody had expected so many.",
        "It was the old man from the house on the hill\n- the one with the dog - who rang.",
        "The letter was written in the spring by\nJ. Smith, who sent it on to\nLondon.",
        "> It was the old man from the house on the hill\n> - the one with the dog - who rang.",
        "We met\nJohn in the park.",
        "The court cited the well-known case of Roe\nv. Wade in\n1973.|It lost.",
    ],
)
def test_splitting_by_rule(text):
    doc = BLANK(text.replace("\n|", "\n").replace("|", " "))
    assert [each.span().text for each in sentences_of(doc)] == [p.strip() for p in text.split("|")]


@pytest.mark.parametrize(
    "text",
    [
        "我们走了。|你呢？|太好了！|真的吗？！|是的",
        "他说：“我来了。”|她笑了。|“你好吗？”他问。|「好。」|【注】完。",
        '他走了。|"别走。"|"好。"|（他留下了。）|天黑了……我们回家；他没有。',
        "北京的冬天\n|北京的冬天很冷，风也很\n大。\n|\u3000\u3000春天来了。",
    ],
)
def test_chinese_sentences_end_at_chinese_stops(text):
    characters = list(text.replace("|", ""))
    doc = Doc(BLANK.vocab, words=characters, spaces=[False] * len(characters))
    assert [each.span().text for each in sentences_of(doc)] == [p.strip() for p in text.split("|")]


def test_set_starts_are_kept_and_only_unset_ones_are_filled():
    words = ["a", ".", "B", "c", ".", "D"]
    doc = Doc(BLANK.vocab, words=words, sent_starts=[True, None, False, True, None, None])
    assert [each.words for each in sentences_of(doc)] == [("a", ".", "B"), ("c", "."), ("D",)]


def test_a_dependency_parse_decides():
    doc = Doc(BLANK.vocab, words=["a", ".", "B"], heads=[0, 0, 0], deps=["ROOT", "p", "x"])
    assert len(sentences_of(doc)) == 1
