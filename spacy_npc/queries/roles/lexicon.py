"""The English words whose behaviour a tree does not show, such as which verbs take no object.

Verbs are listed by their base form, and each set holds all their inflections, so that the rules
need no lemmatiser.
"""

_IRREGULAR_VERBS = """arise arose arisen, become became, bring brought, buy bought, come came,
    choose chose chosen, die dying, do did done, fall fell fallen, feel felt, find found,
    forbid forbade forbidden, get got gotten, give gave given, go went gone, grow grew grown,
    have has had, keep kept, lend lent, lie lay lain lying, make made, mean meant, pay paid,
    rise rose risen, say said, sell sold, send sent, show shown, sit sat, sleep slept,
    spend spent, swear swore sworn, take took taken, teach taught, tell told, begin began begun,
    drink drank drunk, drive drove driven, eat ate eaten, fight fought, fly flew flown, hear heard,
    know knew known, leave left, lose lost, meet met, ring rang rung, run ran, see saw seen,
    sing sang sung, speak spoke spoken, stand stood, swim swam swum, think thought, wake woke woken,
    win won"""
_IRREGULAR = {base: forms for base, *forms in map(str.split, _IRREGULAR_VERBS.split(","))}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _verbs(text: str) -> frozenset[str]:
    """Inflect each verb in every way that spelling allows. Forms that are no word do no harm."""
    forms: set[str] = set()
    for base in text.split():
        stems = [base[:-1]] if base.endswith("e") else [base, base + base[-1]]
        forms.update([base, base + "s", base + "es", base + "ing", *_IRREGULAR.get(base, ())])
        forms.update(stem + ending for stem in stems for ending in ("ed", "ing"))
        if base.endswith("y"):
            forms.update([base[:-1] + "ies", base[:-1] + "ied"])
    return frozenset(forms)


BE = _words("be am is are was were been being 's 're 'm s re m ai")
HAVE = _words("have has had having 've 'd ve d")
DO = _words("do does did")
ASK = _verbs("ask")
TELLING = _verbs("advise ask assure inform promise remind tell warn")
PASSIVE_AUXILIARIES = BE | _verbs("get become")
AUXILIARIES = PASSIVE_AUXILIARIES | HAVE | DO
NEGATIONS = _words("not n't nt never neither nor")
# These deny a verb from within its subject, or from a phrase that was moved before it.
NEGATIVE_OPENERS = NEGATIONS | _words("no none nobody noone nothing nowhere")
# After "no" or "not", these give an amount and deny nothing: "no fewer than ten came".
AMOUNTS = _words("fewer less sooner long")
# After "not", these add something and deny nothing: "not only sang but danced".
FOCUSING = _words("only just merely")
CORRELATIVES = _words("both either neither")
RELATIVE_PRONOUNS = _words("who whom which that")
# Treebanks tag these as adverbs, even where they complete a verb.
PARTICLES = _words("along apart around aside away back down forth forward off out over together up")
# A clause that they open tells when, why or on what condition.
SUBORDINATORS = _words(
    "after although because before once provided since though till unless until whereas while"
)

# What follows them describes the subject: "seems odd", "became a vet".
COPULAS = BE | _verbs("become seem remain")
# These may do the same, or take an object.
LINKING = COPULAS | _verbs("appear stay look sound feel get grow prove turn")
# They take no object, so "the day she arrived" has none.
INTRANSITIVE = _verbs(
    """agree appear arise arrive belong come complain depend die differ disappear emerge exist fall
    go happen laugh lie listen live look matter occur proceed rely remain respond result rise seem
    sit sleep smile stay talk travel wait work"""
)
# They often have no object, so they do not borrow that of a verb to which they are joined.
OFTEN_INTRANSITIVE = INTRANSITIVE | _verbs(
    """act adjust apologize apply approach argue begin believe benefit blow bother breathe burn call
    care change click climb comment compete comply concentrate connect continue contribute cook
    count cry dance decide decline decrease default descend dig disagree do drink drive eat end
    escape evolve exit expand expire fade fail fight finish fit float flow fly frown gather graduate
    grin grow halt hang hear help hesitate hope hurry hurt improve increase insist intervene jump
    know land last lead lean leap learn leave lose marry meet move nod object operate participate
    pass pause pay play pray prepare race rain react recover register relax reply resign retire
    return ring roll run say scream search see serve settle shift shine shop shout shrug sigh sing
    slide slip speak spin stand stare start step stop stretch succeed suffer survive swim switch
    think thrive try turn understand vary vote wake walk watch win wish worry"""
)
# They may take two objects, so "the book I gave her" has a second one.
DITRANSITIVE = _verbs(
    """afford allow ask assign award bring buy call charge cost deny do give grant hand lend offer
    owe pay promise sell send show take teach tell"""
)
# They need an object before an infinitive, so "Who did she persuade to call?" has its gap there.
OBJECT_BEFORE_INFINITIVE = _verbs(
    """advise ask beg challenge compel convince do encourage forbid force give inspire instruct
    invite make order persuade remind spend take teach tell urge use warn"""
)
# Their subject, and not their object, is that of the infinitive: "promised him to call".
SUBJECT_CONTROL = _verbs("promise vow swear threaten offer spend waste use have do make")
# Their subject is not that of the verb after them: "recommends resting", "said to wait".
NO_CONTROL = _verbs(
    """advise advocate allow discourage encourage entail facilitate include involve justify mean
    permit prohibit propose recommend require say suggest"""
)
# Nor is their object: "cost a fortune to build".
COSTING = _verbs("cost take")
# Their subject is that of an infinitive within their object: "has a chance to win".
OWNING = _verbs("assume earn get have keep lack lose reserve retain take waive")
# Their object is the subject of a gerund after a preposition: "stopped him from calling".
OBJECT_CONTROL_PREPOSITIONS = _words("from for of into")

TIME_NOUNS = _words(
    """time times moment second seconds instant minute minutes hour hours morning evening night
    nights day days week weeks month months summer year years period weekend
    afternoon spring autumn winter"""
)
# Phrases that end in these tell the time, wherever they stand.
DAYS = _words(
    """yesterday today tonight tomorrow monday tuesday wednesday thursday friday saturday sunday"""
)
# So do those in which one of these comes before a noun of time: "last night".
TIME_DETERMINERS = _words("all each every last next this yesterday tomorrow")
# A clause on these tells when, where, how or why ("the day she left"), or gives their content
# ("the fact that she left"), so its verb is unlikely to lack an object.
UNLIKELY_OBJECTS = TIME_NOUNS | _words(
    """way ways means reason reasons place places everywhere anywhere somewhere extent assumption
    belief chance chances claim conclusion doubt evidence fact fear feeling hope hypothesis idea
    impression indication likelihood notion possibility probability proof sign ability attempt
    authority decision duty effort failure need obligation opportunity option permission"""
)
# With these verbs, such a noun is the object after all: "the time she spent".
NEEDING_OBJECTS = _verbs("spend waste need visit choose have make find describe reach")
# Their subject is the object of the infinitive after them: "The book is easy to read".
TOUGH_ADJECTIVES = _words(
    """easy easier easiest hard harder hardest difficult tough tougher impossible simple simpler fun
    pleasant convenient expensive cheap cheaper dangerous safe interesting painful tricky worth"""
)
# Another verb may follow them without "to": "helped clean up", "go get it", "kept running".
SERIAL = _verbs("help go come dare need keep start stop try")
