"""A Sphinx extension that documents the library from the text of its source.

Autodoc would import each module, and with it torch. ``.. api:: nblib.models.edit`` parses the file
instead, and lists its public functions and classes. ``.. api:: nblib`` lists the top-level names,
which their own modules then leave out.
"""

import ast
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from textwrap import indent
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.ext.napoleon import Config, GoogleDocstring
from sphinx.util.docutils import SphinxDirective

import nblib

Definition = ast.FunctionDef | ast.ClassDef

_NAPOLEON: Any = Config(napoleon_use_ivar=True)
_PROPERTIES = {"property", "cached_property"}


def reference(module: str) -> str:
    """The reStructuredText that documents a module."""
    if module == "nblib":
        entries = [_entry(home, _definition(home, name)) for name, home in nblib._HOMES.items()]
    else:
        entries = [_docstring(_tree(module))] + [
            _entry(module, node)
            for node in _tree(module).body
            if isinstance(node, Definition)
            and not node.name.startswith("_")
            and nblib._HOMES.get(node.name) != module
        ]
    return "\n\n".join([f".. py:module:: {module}", ".. default-role:: literal", *entries])


@cache
def _tree(module: str) -> ast.Module:
    path = Path(nblib.__file__).parent.joinpath(*module.split(".")[1:])
    source = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return ast.parse(source.read_bytes())


def _definition(module: str, name: str) -> Definition:
    return next(n for n in _tree(module).body if isinstance(n, Definition) and n.name == name)


def _entry(module: str, node: Definition, kind: str = "function") -> str:
    parts, signature = [_docstring(node)], node.name
    if isinstance(node, ast.ClassDef):
        kind, members = "class", _members(module, node)
        if isinstance(constructor := members.get("__init__"), ast.FunctionDef):
            signature += _arguments(constructor)
        elif fields := _fields(node):
            signature += f"({', '.join(fields)})"
        parts += [
            _entry(module, member, "method")
            for name, member in members.items()
            if not name.startswith("_")
        ]
    else:
        decorators = set(map(ast.unparse, node.decorator_list))
        result = ast.unparse(node.returns) if node.returns else "None"
        if decorators & _PROPERTIES:
            kind, signature = "property", f"{signature}\n   :type: {result}"
        else:
            signature += f"{_arguments(node)} -> {result}"
            signature += "\n   :classmethod:" * ("classmethod" in decorators)
        if "contextmanager" in decorators:
            parts.append("Use it in a ``with`` statement.")
    return f".. py:{kind}:: {signature}\n\n" + indent("\n\n".join(parts), "   ")


def _fields(node: ast.ClassDef) -> list[str]:
    """What a data class, a named tuple or a pydantic model is made from."""
    if not (node.decorator_list or {"NamedTuple", "BaseModel"} & set(map(ast.unparse, node.bases))):
        return []
    return [ast.unparse(item) for item in node.body if isinstance(item, ast.AnnAssign)]


def _members(module: str, node: ast.ClassDef) -> dict[str, ast.FunctionDef]:
    """A class's methods, with those that it inherits from the library first."""
    members: dict[str, ast.FunctionDef] = {}
    for home, base in _bases(module, node):
        members |= _members(home, base)
    for method in (item for item in node.body if isinstance(item, ast.FunctionDef)):
        if inherited := members.get(method.name):  # an override's docstring only says what it adds
            texts = dict.fromkeys(filter(None, map(ast.get_docstring, (inherited, method))))
            method = ast.FunctionDef(**vars(method))
            method.body = [ast.Expr(ast.Constant("\n\n".join(texts)))]
        members[method.name] = method
    return members


def _bases(module: str, node: ast.ClassDef) -> Iterator[tuple[str, ast.ClassDef]]:
    homes = {}
    for item in _tree(module).body:
        if isinstance(item, ast.ClassDef):
            homes[item.name] = module
        elif isinstance(item, ast.ImportFrom) and (item.module or "").startswith("nblib."):
            homes |= {alias.name: str(item.module) for alias in item.names}
    for name in map(ast.unparse, reversed(node.bases)):
        if name in homes and isinstance(base := _definition(homes[name], name), ast.ClassDef):
            yield homes[name], base


def _arguments(function: ast.FunctionDef) -> str:
    return "({})".format(re.sub(r"^(self|cls)\b(, )?", "", ast.unparse(function.args)))


def _docstring(node: Definition | ast.Module) -> str:
    # Napoleon would take whatever precedes a colon in this section for the name of a type.
    text = re.sub(r"(?m)^Returns:$", ":returns:", ast.get_docstring(node) or "")
    return str(GoogleDocstring(text, _NAPOLEON))


class _Api(SphinxDirective):
    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        return self.parse_text_to_nodes(reference(self.arguments[0]))


def setup(app: Sphinx) -> dict[str, Any]:
    """Sphinx calls this."""
    app.add_directive("api", _Api)
    return {"parallel_read_safe": True}
