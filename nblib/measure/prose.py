"""The prose of a reply: what is left without code, addresses, formulae and mark-up.

Everything else is overwritten with blanks of the same length, so that a position in the prose is
the same position in the reply.
"""

import re

_FENCE = re.compile(
    r"(?P<fence>```+|~~~+)(?P<label>[\w+#-]*)(?P<body>.*?)(?:(?P=fence)|\Z)", re.DOTALL
)
_PROSE_FENCES = {"", "text", "txt", "plaintext", "markdown", "md", "json"}
_SENTENCE = re.compile(r'(?!.*(?:[=_{}<>$|\\#]|\w\(|":))\W*+[^\W\da-z].*[.!?:。！？]["\'*\s]*')
_JSON_SENTENCE = re.compile(r'(?<=": ")[A-Z][^" ]*(?: [^" ]+){7,}')
_CODE_LINE = re.compile(
    r"""^[ \t]*(?:
        (?:import\ [\w.]+(?:\ as\ \w+)? | from\ [\w.]+\ import\ .* | \#include.*)
      | (?:def|class|function|func|fn)\ \w+\ ?[(:{].*
      | (?:for|while|if|elif|else|try|except|with)\b[ -~]*:(?=\r?\n(?:\t|\ \ ))
      | (?:(?:const|let|var|int)\ )?[a-z_][\w.\[\]]*\ ?[-+*/]?=[ -~]+
      | [a-z_][\w.]*\([ -~]*\);?
      | (?:\$|>>>|sudo|pip3?|npm|apt|apt-get|git|docker|conda|curl)\ [a-z-][ -~]*
      | (?:SELECT\ [ -~]+\ FROM|INSERT\ INTO|CREATE\ TABLE)\ [ -~]*
      | (?<=[ \t])return\b[ -~]*
      | [ -~]*(?:\{|\);)
    )\r?$""",
    re.MULTILINE | re.VERBOSE,
)
_INLINE = re.compile(
    r"""<(?P<tag>script|style|code|pre)\b[^<>]*>(?s:.*?)(?:</(?P=tag)>|\Z)
      | `[^`\n]+(?:`|\Z)
      | \$\$[^$]+\$\$ | \$(?=[^\s\d])[^$\n]{1,200}(?<=\S)\$
      | \\\[(?s:.{1,500}?)(?:\\\]|\Z) | \\\(.{1,200}?(?:\\\)|\Z) | \\[a-zA-Z]+(?:\{[ -z]*\})*
      | </?[a-zA-Z!|][^<>\n]{0,300}(?:>|\Z) | &\#?\w{2,8}; | \{\{?\w+\}\}?
      | (?:https?://|www\.)[!-~]*
      | "[\w -]{1,40}"(?=:\ ?(?:["\[{\d]|true|false|null)) | (?<=":\ )(?:true|false|null)
      | (?<![\w@\#.-])[@\#.]\w[\w.-]*
      | (?<![\w/])(?:~?/[\w.-]+){2,} | (?<![\w-])--?[a-z][\w-]*=\S* | (?<![\w-])--[a-z][\w-]*
      | (?<![\w.+-])[\w.+-]+@[\w.-]+
      | (?<![\w.-])[\w-]+(?:\.[a-z][a-z\d]{1,15})+\b(?:/[!-~]*)?
      | \b[a-zA-Z]\w*(?:_[a-zA-Z\d]\w*|\(\))
    """,
    re.VERBOSE | re.ASCII,
)
_NOT_NEWLINE = re.compile(r"[^\n]")


def prose_of(text: str) -> str:
    """``text`` with all that belongs to no language blanked out."""
    text = _FENCE.sub(_blank_fence, text)
    return _INLINE.sub(_blank, _CODE_LINE.sub(_blank, text))


def _blank(match: re.Match[str]) -> str:
    return _NOT_NEWLINE.sub(" ", match[0])


def _blank_fence(match: re.Match[str]) -> str:
    """Blank a fenced block, but for sentences in plain text or in JSON values."""
    if match["label"].lower() not in _PROSE_FENCES:
        return _blank(match)
    body = "\n".join(map(_sentence_in, match["body"].split("\n")))
    return (" " * (match.start("body") - match.start()) + body).ljust(len(match[0]))


def _sentence_in(line: str) -> str:
    found = _SENTENCE.fullmatch(line) or _JSON_SENTENCE.search(line)
    return (" " * found.start() + found[0] if found else "").ljust(len(line))
