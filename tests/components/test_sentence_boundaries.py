"""Where the bundled models end sentences. A `|` marks a boundary."""

import pytest
import spacy


@pytest.fixture(scope="module")
def divide():
    pipelines = {}

    def divide(text, lang="en"):
        if lang not in pipelines:
            pipelines[lang] = spacy.blank(lang)
            pipelines[lang].add_pipe("npc_sentences")
        return "|".join(each.text_with_ws for each in pipelines[lang](text.replace("|", "")).sents)

    return divide


def missed(text):
    """Mark a text in which the bundled model gets a boundary wrong."""
    return pytest.param(text, marks=pytest.mark.xfail(strict=True))


ENGLISH = [
    # Abbreviations, and other stops that end nothing
    "The shop is on Mill Rd. near the station.",
    "The proof follows from Thm. 4 and a lemma.",
    "Our guide was Asst. Prof. Lane.",
    "We thank Lane et al. for help.",
    "We watched Jeopardy! with the children.",
    "He opened the box . . . and found nothing.",
    # Ellipses, footnote marks and emoji
    *(f"I waited for an hour{dots} |Nobody came." for dots in ("...", "…", "..", "....")),
    "The bridge opened in 1932.[4] |It carries two lines.",
    "The drug lowered blood pressure.12 |Side effects were rare.",
    "It was never signed.² |Both armies left.",
    "The cake was lovely! 😍 |We will order again.",
    "I love this phone 😍 |The battery lasts for days.",
    # Lists, headings, mail and chat
    "Do two things: |1. Open the valve. |2. Start the pump.",
    "1.1. The tenant pays the rent. |1.2. The owner mends the roof.",
    "Red tape slows exports\n|Growers want change.",
    "Hello,\n|Thanks for your email\n|I will send the report tomorrow\n|Best regards",
    "are you coming tonight\n|not sure yet\n|we could meet at eight\n|ok see you there",
    "i went to the store |they had no milk |it was really annoying",
    "Customer shall not:\n(a) sell the Product;\n"
    "(b) remove any notices; or\n(c) copy the Software.",
    "Guests may not:\n\n- Smoke in the rooms.\n- Bring dogs.",
    "The committee recom-\nmended the pro-\nposal.",
    # Plain and hard-wrapped prose, and more lists
    "Owls hunt. |Birds sing! |Why?",
    "owls hunt. |birds sing.",
    'He left. |"Stay," she said. |(It rained.) |So it goes.',
    '"Why?" he asked. |“Go.” |She went.',
    "Mr. Smith paid $3.50 ... and left. |$5 is less.",
    "A Heading\n\n|The text\ngoes on\n\nand on.",
    "What?! |No.",
    "The\tfee is\tpaid by\tthe tenant. |Call System.Console to print it.",
    "Each  file is replaced  by  one  with the same name.  |Mr.  Lee  wrote  it  in  May.",
    "It costs money. |#1 is best. |- Next item",
    missed("1. Introduction\n\n|12. We have 3. |Go."),
    "Lee et al. (2004) show it in Fig. 2 of Vol. 3. |MR. HARVEY said no. |Then he left.",
    "It is run by Smith & Co. |The U.S. Army is not, e.g. The Hague's.",
    missed('"We are star stuff." |-- Carl Sagan'),
    '"We are star stuff."\n|-- Carl Sagan & Co.\n|The end',
    missed(
        "It took 20 ms. |Cells died. |She has MS. |She said no. |(He left.) |I say no. |3 agree."
    ),
    "Stop! -- he said. |See ext.",
    "\n\nOwls hunt.\n\n",
    '"Is it late?" she asked. |"Sit down!" he said. |"Why?" I asked. |“Go!” Mr. Lee said.',
    missed('"Is it late?" |She asked again. |"Go!" |John left.'),
    "i like it. |do you? |yes! |me too",
    missed(
        "We chose plan B. |It worked. |Take vitamin C. |Doctors do. |So do I. |Then J. K. Lee came."
    ),
    missed("It weighs approx. ten kilos, or approx. 22 lbs. in all. |Add 1 tsp. salt, etc. |Stir."),
    missed("K. He and John F. Kennedy met Capt. Cook. |A. The answer is no."),
    "She got a B. |Both passed. |Take route C. |Lorries do. |It is ca. five miles, or 9 min. away.",
    "Profit rose to $630m. |Sales rose too. |The sum equals $m$. |The proof is short.",
    missed(
        'It weighs 5 g. |Mice ate it in 3D. |Firms like AT&T. |"Go," he said. |It is 5 m. tall.'
    ),
    "In 1984 J. Smith met J.-P. Sartre for $5m. |(He paid.) |1A. Risks are small.",
    'He left . |" Stay . " |" Go , " she said .',
    "1.Open it\n|2.Close it",
    "Step 1: Open the lid\n|Step 2: Pour water",
    "1 - Open it\n|2 - Close it",
    missed("→ fast\n|→ cheap\n|✅ done\n|✅ paid"),
    "-milk\n|-two eggs\n|o\tbrown\n|o\twhite",
    missed("**Summary**\n|Sales rose."),
    "INTRODUCTION\n|Parsing is hard.",
    "1. Introduction\n|Parsing is hard.",
    "1. Open the box\n|2. Remove the cable",
    missed("> 1. Open the box\n|> 2. Remove the cable\n|> > - gently\n|> > - and slowly"),
    missed("Steps\n|1) open the box\n|2) remove the cable\n|Then switch it on."),
    "Bring:\n|• a tent\n|• two mats\n|•rope",
    missed("You need\n- flour\n- eggs from\n  Kent\n  * brown\n  * white\n\n|mix them"),
    "We may\n(a) close it, or\n(b) sell it.\n|i. first\n|ii. second",
    "A. Scope\r\n|B. Terms of\r\nUse",
    "9. Pay the\nfee\n|10. Leave. |Go home.\n|10.1 Rest",
    "# A heading\n|The text.\n|## 2. Another\n|more text",
    "A heading\n=========\n|The text.",
    "## Install\r\n|Run the script.\r\n\r\n|Usage\r\n-----\r\n|Call it.",
    "# The parser reads each sentence once, and then it keeps the\n# best tree that it found.",
    "Please dial the\n# key and then wait for the\ntone to sound.",
    "We sold the house.|Nobody was sorry.",
    "Introduction\n|Parsers find phrases in text.",
    "Getting started\n|The package is small.",
    "The home side won the last match of the year by\n3 - 1, and the\n-ing forms stay.",
    "The number of people who came to the meeting was\n12. |Nobody had expected so many.",
    "It was the old man from the house on the hill\n- the one with the dog - who rang.",
    "The letter was written in the spring by\nJ. Smith, who sent it on to\nLondon.",
    "> It was the old man from the house on the hill\n> - the one with the dog - who rang.",
    "We met\nJohn in the park.",
    "The court cited the well-known case of Roe\nv. Wade in\n1973. |It lost.",
]
CHINESE = [
    "我昨天读完了《你好！春天》这本书。",
    "她大喊一声“快跑！”就冲了出去。",
    "这个...我还没有想好。",
    "他在U.S.工作了三年。",
    "当事人可以书面委托\n代理人参加诉讼，但是必须经过对方同\n意。|法院应当通知双方。",
    "我们走了。|你呢？|太好了！|真的吗？！|是的",
    "他说：“我来了。”|她笑了。|“你好吗？”他问。|「好。」|【注】完。",
    missed('他走了。|"别走。"|"好。"|（他留下了。）|天黑了……我们回家；他没有。'),
    "北京的冬天\n|北京的冬天很冷，风也很\n大。\n\u3000\u3000|春天来了。",
]
INDONESIAN = [
    "Kami tinggal di Jl. Melati sejak tahun lalu.",
    "Harga buku itu Rp. 45.000 di toko kami.",
    "Saya membaca buku. |Apakah kamu suka? |Dia tidak datang!",
]
SPANISH = [
    "¿Vienes mañana? |¡Claro que sí! |El Sr. García llegó a EE.UU. el lunes.",
    "Suben los precios\n|El banco central culpa al coste del\npetróleo. |Nadie se sorprendió.",
]
FRENCH = [
    "Il a dit : « Viens ici ! » |Puis M. Dupont est parti. |Viens-tu\xa0? |Je ne sais pas.",
    "Les prix montent\n|La banque centrale accuse le coût du\npétrole. |Personne n'est surpris.",
]


@pytest.mark.parametrize("text", ENGLISH)
def test_english(divide, text):
    assert divide(text) == text


@pytest.mark.parametrize("text", CHINESE)
def test_chinese(divide, text):
    assert divide(text, "zh") == text


@pytest.mark.parametrize("text", INDONESIAN)
def test_indonesian(divide, text):
    assert divide(text, "id") == text


@pytest.mark.parametrize("text", SPANISH)
def test_spanish(divide, text):
    assert divide(text, "es") == text


@pytest.mark.parametrize("text", FRENCH)
def test_french(divide, text):
    assert divide(text, "fr") == text
