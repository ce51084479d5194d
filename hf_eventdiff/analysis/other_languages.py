"""Word lists of Danish, Spanish, Turkish and Urdu, in that order. `stance.py` has the English ones.

Nothing tells which of them a report is in, so all apply at once. English reports are spared them.
"""

ABSENCE = r"""
    ikke ej ingen intet aldrig uden hverken \w*mang(?:el|l)\w* undl[ao]d\w* glem\w+
    u(?:be|sik|til|fuld|erfar|lås|egn|gyld|opm)\w+ ude\saf\sstand
    sin ni nunca jamás nadie ning[uú]n\w* falt(?:a|an|ab\w+|ó|ante\w*) caren\w+ carec\w+ ausen\w+ olvid\w+ omi[st]i\w+
    insuficien\w+ inadecuad\w+ incomplet\w+ incapa[cz]\w* imposib\w+
    değil\w* yok(?:t[ua]\w*|lu\w+|ken|sun\w*)? hiçbir eksik\w* unut\w+ \w{2,}s[ıiuü]z(?:[dl]\w+|c[ae]|[ıi]n)?
    \w{2,}m[ae](?:d[ıi](?:[km]|l[ae]r|ğ\w+)?|m[ıi]ş\w*|d[ae]n|z(?:d\w+)?|y[ae]n|y[ae]c[ae]\w+|m[ae](?:s[ıi]\w*|k)?)
    \w{2,}m[ıiuü]yor\w*
    نہیں نہ بغیر عدم غیر\w* بے\w* ناکافی نامکمل غائب بھول\w* قاصر فقدان
"""
# These only look like an absence: outside, on his, unit, escaped, however, thief, radio, unusual.
NO_ABSENCE = r"""
    uden\sfor (?:på|ved|af|til|med|fra)\ssin und[gsv]\w+ unid\w+ sin\sembargo hırsız\w* telsiz\w* غیر\s?معمولی
"""
# None of these is an English word, so they are sought before any phrase.
DENIAL = r"ikke ingen aldrig uden nunca no\sse نہیں"
FAULT = r"""
    \w*svigt\w* \w*fejl\w* defekt\w* miste[dt]\w* tab(?:t|te|et)? forkert\w* dårlig\w* fjerne[dt]\w* \w*afbr[uy]d\w*
    fall(?:[aoó]s?|aron|ab\w+|id\w+) aver[ií]\w+ p[eé]rdi\w+ defectuos\w+ deficien\w+ mal[ao]?s? err[oó]ne\w+ agot\w+
    arıza\w* bozu\w+ kay[bıi][bpeıo]\w* yanlış\w* hatalı\w* kötü\w* kesinti\w* tüken\w+
    خراب\w* ناکام\w* ناقص غلط کمی قلت ختم فیل
"""
# Each is the other languages' side of a pair in `stance.py`.
OPPOSITES = [
    (
        r"""steg stig(?:er|ende|ning\w*) steget øge[dt]\w* høj[et]? højere aument\w+ subi[dóe]\w* alt[ao]s?
        art(?:t|ış|an|m)\w* yüksel\w+ yüksek اضاف\w+ بڑھ\w*""",
        r"""fald\w* lav[et]? lavere disminu\w+ ca[ií]d\w+ cay\w+ baj[aoó]\w* redu[cj]\w+
        azal\w+ düş[tüem]\w* کم کمی گر[ای]? گراوٹ""",
    ),
    (r"åb[en]\w+ abiert\w+ abri[óe]\w* açık açıl\w+ کھل\w*", r"lukke[dt]\w* cerr[aó]\w* cierre kapa[lnt]\w+ بند"),
    (
        r"varm\w* overophed\w+ cal(?:or|iente\w*) sobrecalent\w+ sıcak ısın\w+ گرم[ی]?",
        r"kold\w* kulde\w* frøs frosne frosset frí[ao]s? congel\w+ soğuk\w* don(?:du|ma|muş)\w* سرد[ی]? ٹھنڈ\w*",
    ),
]
# Words of three letters or more that say nothing of a type.
FILLERS = """
    den det der som til med fra ved var blev ikke eller efter under har
    del los las una por con que para como fue sus
    bir ile için veya gibi olan olarak
    میں اور تھا تھی تھے گیا گئی گئے ہیں نہیں کیا ہوا ہوئی ایک لیے
"""
