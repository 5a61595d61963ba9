"""The language that a reply should be in, when only its prompt can say.

That is the one that the prompt asks for ("Reply in Turkish"), or else the one it is written in.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

from nblib.measure import lexicon
from nblib.measure.detect import Detector
from nblib.measure.prose import prose_of
from nblib.measure.scripts import UNSPACED_SCRIPTS, scripts_of
from nblib.measure.words import Word, words_of
from nblib.progress import track

_FAMILIAR_SHARE = 0.7
_CLEAR_LEAD = 2.0  # powers of ten
_SAMPLE = 400  # characters from each end of a long prompt, where its instruction is
_BATCH = 1000

# How a prompt in each language asks for another, whose name stands at @. A question about a
# language ("How do I say this in French?") or a thing ("in French cooking") must not match.
_ENDS = r"(?=\s*(?:[^\w\s-]|$)|\s+(?:%s)\b)"
_CLAUSE = r"[^.?!\n]{0,300}?"
_REQUESTS = {
    "en": r"\b(?:reply|respond|answer|writ|rewrit|translat|explain|describ|summari|generat"
    r"|creat|turn|compos|draft|provid|give|list|tell|speak|talk|output|respons)"
    r"(?:(?!\b(?:say|means?)\b)[^?\n])"
    r"{0,300}?\b(?:in|into|to|using)\s+(?:(?:simplified|traditional|mandarin|brazilian|plain)\s+)?@"
    + _ENDS
    % "language|only|please|on|about|to|that|which|with|and|for|of|in|at|the|an?|how|why"
    "|what|(?:argu|discuss|explain|describ|summari[sz]|us|includ|ask|advocat)ing"
    + r"|(?:^|[.?!\n])\s*(?:please\s+)?(?:use|in|speak)\s+@"
    + _ENDS % "language|only|please|to|for",
    "es": rf"\b(?:resp[oó]nd|contest|escr[ií]b|tradu|expl[ií]c|resum){_CLAUSE}\b(?:en|al) @"
    + _ENDS % "por|sobre|que|qué|una?|el|la|y|est[aeo]",
    "pt": rf"\b(?:respond|escrev|tradu|expli|resum){_CLAUSE}\b(?:em|para(?: o)?) @"
    + _ENDS % "por|sobre|que|uma?|o|a|e|est[ae]",
    "fr": rf"\b(?:répond|écri|tradui|expliqu|résum|rédig){_CLAUSE}\ben @"
    + _ENDS % "s|sur|une?|le|la|et|ce|cette",
    "it": rf"\b(?:rispond|scriv|traduc|spieg|riassum){_CLAUSE}\bin @"
    + _ENDS % "per|su|una?|il|la|e|quest[ao]",
    "de": rf"\b(?:antwort|schreib|übersetz|erklär|fass){_CLAUSE}\b(?:auf|ins?) @e?\b",
    "id": rf"\b(?:jawab|tulis|terjemah|jelas|balas){_CLAUSE}\b(?:dalam|ke) bahasa @\b",
    "vi": rf"\b(?:trả lời|viết|dịch|giải thích){_CLAUSE}\b(?:bằng|sang) @\b",
    "tr": r"\b@(?:'?y[ae])? (?:olarak )?(?:cevap|yanıt|yaz|çevir|açıkla)"
    r"(?:la)?(?: ver)?(?:y?[ıi]n)?\b",
    "ru": rf"\b(?:ответ|отвеч|напиш|перевед|объясн){_CLAUSE}\bна @(?:ий|ом)\b"
    r"(?=\s*(?:[^\w\s]|$|язык))",
    "ar": rf"(?:أجب|اكتب|ترجم|اشرح){_CLAUSE}(?:باللغة |إلى (?:اللغة )?|ب)@",
    "hi": r"@ में (?:उत्तर|जवाब|लिख|अनुवाद|समझा)",
    "zh": r"用@(?:来|來)?(?:回答|回复|回覆|写|寫|解释|解釋|介绍|作答)|[译譯][成为為]@",
    "ja": r"@(?:で(?:答え|回答|返答|返信|書い|説明|お願い)|に翻?訳)",
    "ko": r"@로 (?:대답|답|작성|써|설명|번역)",
}


def prompt_languages(prompts: Sequence[str], detector: Detector) -> list[str | None]:
    """The language that each prompt asks for, or else is written in; None if it has no words."""
    distinct = list(dict.fromkeys(prompts))
    found = {}
    for start in track(range(0, len(distinct), _BATCH), "Reading prompts, in thousands"):
        batch = distinct[start : start + _BATCH]
        for prompt, written in zip(batch, _written_in(batch, detector), strict=True):
            found[prompt] = _requested(prompt, written, detector) or written
    return [found[prompt] for prompt in prompts]


def _written_in(prompts: list[str], detector: Detector) -> list[str | None]:
    samples = [_main_words(prompt) for prompt in prompts]
    texts = [" ".join(word.text for word in words).lower() for words in samples]
    labels = [*map(_checked, samples, detector.detect(texts))]
    # Lingua's usual set would call Swedish German, and its full one takes seconds to load.
    unsure = [i for i, words in enumerate(samples) if words and not _fits(words, labels[i])]
    if unsure and (wide := detector.widened()) is not detector:
        for i, label in zip(unsure, wide.detect([texts[i] for i in unsure]), strict=True):
            if labels[i] is None or (label and _fits_better(samples[i], label, str(labels[i]))):
                labels[i] = label
    return labels


def _main_words(prompt: str) -> list[Word]:
    """The words of a prompt's main script. Latin counts less, since the others borrow from it."""
    prose = prose_of(prompt)
    if len(prose) > 2 * _SAMPLE:
        prose = f"{prose[:_SAMPLE]}\n{prose[-_SAMPLE:]}"
    words = [word for line in prose.splitlines() for word in words_of(line)]
    sizes: Counter[str] = Counter()
    for word in words:
        size = len(word.text) if word.script in UNSPACED_SCRIPTS else 2
        sizes[word.script] += (1 if word.aside else 4) * (1 if word.script == "Latin" else size)
    if not sizes:
        return []
    main = sizes.most_common(1)[0][0]
    scripts = scripts_of("ja") if main in scripts_of("ja") else {main}
    words = [word for word in words if word.script in scripts]
    unquoted = [word for word in words if not word.aside]
    return unquoted if len(unquoted) >= 3 else words


def _plain(words: list[Word]) -> list[str]:
    return [w.text for w in words if not (w.name or w.symbol)] or [word.text for word in words]


def _checked(words: list[Word], label: str | None) -> str | None:
    """Overrule the detector where word frequencies clearly do, as they can on a short question."""
    if not words or not (rivals := lexicon.rivals(words[0].script)):
        return label if words else None
    plain = _plain(words)
    if words[0].script == "Latin" and len(plain) == 1 and lexicon.zipf(plain[0], "en") >= 4.8:
        return "en"  # "hi" is also Catalan
    best = lexicon.likeliest(plain, rivals)
    if label is None or not lexicon.has_lexicon(label):
        return best if lexicon.listed_share(plain, best) >= _FAMILIAR_SHARE else label
    lead = sum(lexicon.zipf(word, best) - lexicon.zipf(word, label) for word in plain)
    return best if lead >= _CLEAR_LEAD or (len(plain) < 4 and lead > 0) else label


def _fits(words: list[Word], label: str | None) -> bool:
    if label is None:
        return False
    if not lexicon.rivals(words[0].script):
        return True
    return lexicon.listed_share(_plain(words), label) >= _FAMILIAR_SHARE


def _fits_better(words: list[Word], label: str, other: str) -> bool:
    plain = _plain(words)
    if not lexicon.has_lexicon(label):
        return len(plain) >= 4
    return lexicon.likeliest(plain, (other, label)) == label


def _requested(prompt: str, written: str | None, detector: Detector) -> str | None:
    """The last language asked for. An English request counts in a prompt of any language."""
    text = (
        prompt if len(prompt) < 20 * _SAMPLE else f"{prompt[:_SAMPLE]}\n{prompt[-_SAMPLE:]}"
    ).lower()
    for language in dict.fromkeys((written or "en", "en")):
        if language not in _REQUESTS:
            continue
        names, any_name, request = _request_pattern(language, detector)
        if any_name.search(text) and (matches := list(request.finditer(text))):
            return names[next(filter(None, matches[-1].groups()))]
    return None


@cache
def _request_pattern(
    language: str, detector: Detector
) -> tuple[dict[str, str], re.Pattern[str], re.Pattern[str]]:
    """A language's names for the others, a pattern for any of them, and one for a request."""
    import langcodes

    names = {}
    for code in sorted(detector.widened().languages):
        if len(code) == 2:
            name = langcodes.Language.get(code, normalize=False).display_name(language)
            for form in _forms(name.replace("İ", "i\u0307").lower(), language):
                names[form] = code
    any_name = f"({'|'.join(map(re.escape, sorted(names, key=len, reverse=True)))})"
    return names, re.compile(any_name), re.compile(_REQUESTS[language].replace("@", any_name))


def _forms(name: str, language: str) -> list[str]:
    if language == "ru":
        return [name.removesuffix("ий")]
    if language == "zh":
        return [name, name.replace("语", "文"), name.replace("语", "語")]
    return [name, name.replace("i\u0307", "i"), name.replace("\u093c", "")]
