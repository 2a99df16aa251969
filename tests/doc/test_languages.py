import warnings

import pytest
import spacy

from spacy_npc import NpcWarning
from spacy_npc.doc.languages import warn_of_other_language

BLANK = {lang: spacy.blank(lang) for lang in ("en", "id", "zh", "xx")}


def guess(text, lang):
    """Return the warning, or None."""
    nlp = BLANK[lang]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return str(caught[0].message) if warn_of_other_language([nlp(text)], nlp) else None


@pytest.mark.parametrize(
    ("lang", "text"),
    [
        ("en", "El gato duerme."),
        ("en", "Der Hund ist müde und alt."),
        ("en", "Ich habe gestern einen Kuchen gebacken."),
        ("en", "Mi piace molto la pizza."),
        ("en", "Je ne sais pas."),
        ("en", "我们学习"),
        ("en", "Я дома"),
        ("id", "The cat sat on the mat."),
        ("id", "我们学习中文"),
        ("zh", "Owls hunt mice."),
        ("zh", "Saya makan nasi goreng."),
    ],
)
def test_other_languages_are_noticed(lang, text):
    assert guess(text, lang)


def test_the_language_is_named():
    dutch = "Het is een van de mooiste steden in het land en we gaan er vaak naartoe"
    indonesian = "Pemerintah akan membangun jalan yang baru di kota itu dengan biaya besar"
    assert "'nl'" in guess(dutch, "en") and "'id'" in guess(indonesian, "en")


@pytest.mark.parametrize(
    ("lang", "text"),
    [
        ("en", ""),
        ("en", "Prices fell."),
        ("en", "We met Oscar de la Renta at the café."),
        ("en", "Los Angeles wins again"),
        ("en", "2 eggs"),
        (
            "en",
            "She sang it to them: “Yo soy un hombre sincero de donde crece la palma, y antes de "
            "morirme quiero echar mis versos del alma.”",
        ),
        ("en", "Dan met Linda outside."),
        ("en", "α is 5 µm"),
        ("en", "Ha ha ha!"),
        ("en", "Patient denies chest pain fever chills Vitals stable Continue aspirin daily"),
        ("en", "Let x y z be α β γ vectors rank n dimension k"),
        ("id", "Manchester United menang di Old Trafford."),
        ("zh", "iPhone Pro Max 很 好"),
        ("zh", "请访问https://example.org/a?b=1了解价格，或写信给a.b@x.com。"),
        ("zh", "他对我们说了一句 I love you very much"),
        ("xx", "Der Hund ist müde und alt."),
    ],
)
def test_terse_text_and_foreign_names_pass(lang, text):
    assert guess(text, lang) is None


def test_a_pipeline_warns_once():
    nlp = spacy.blank("en")
    nlp.add_pipe("npc_combiner", config={"pretrained": "fast"})
    with pytest.warns(NpcWarning, match="Der Hund"):
        list(nlp.pipe(["The dog sleeps.", "Der Hund schläft im Garten."]))
    with warnings.catch_warnings():
        warnings.simplefilter("error", NpcWarning)
        nlp("Il gatto dorme sul divano.")
