"""Turns the syntax that Ascend C adds into plain C++. The qualifiers are left to the macros of `qualifiers.h`.

Where it can, a rewrite keeps the length of the text, so that columns stay true.
"""

from __future__ import annotations

from cuasc.diagnostics import CompileError, Diagnostic
from cuasc.frontend.tokens import TokenStream

_STATEMENT_EDGES = (";", "{", "}", ":")


def rewrite(stream: TokenStream) -> None:
    for index in stream.find("__ubuf__"):
        _mark_ub_object(stream, index)
    for index in stream.find("<<<"):
        if stream.text_at(index - 1) != "operator":
            _rewrite_launch(stream, index)


def _rewrite_launch(stream: TokenStream, start: int) -> None:
    """`k<<<config>>>(arguments)` becomes `k(arguments), cuasc::launch(config)`."""
    end = None
    for index in stream.level(start + 1):
        if stream.text_at(index) in (";", "<<<"):
            break
        if stream.text_at(index) == ">>>" and stream.text_at(index + 1) == "(":
            end = index
    close = None if end is None else stream.closing(end + 1)
    location = stream.tokens[start].location
    if end is None or close is None:
        raise CompileError(
            Diagnostic("cpp-error", "this launch is not of the form kernel<<<blocks, ...>>>(arguments)", location)
        )
    config = "".join(" " * bool(token.before) + token.text for token in stream.tokens[start + 1 : end])
    for token in stream.tokens[start : end + 1]:
        token.text = " " * len(token.text)
    place = f"cuasc::Place{{__builtin_FILE(), {location.line}, {location.column}}}"
    stream.tokens[close].text += f", cuasc::launch({place}, {config})"


def _mark_ub_object(stream: TokenStream, qualifier: int) -> None:
    """An object in UB, unlike a pointer into UB, becomes a static: left as a local it would be private to a thread."""
    specifiers = []
    for index in stream.level(qualifier - 1, -1):
        if stream.text_at(index) in _STATEMENT_EDGES:
            break
        specifiers.append(stream.text_at(index))
    if not {"(", "[", ",", "=", "*", "typedef", "using", "template"}.isdisjoint(specifiers):
        return
    angles = specifiers.count("<") - specifiers.count(">")
    for index in stream.level(qualifier + 1):
        text = stream.text_at(index)
        angles += {"<": 1, ">": -1, ">>>": -3}.get(text, 0)
        if angles > 0:
            continue
        if text in ("*", "&", "&&", "(") or "<" in specifiers:
            return
        if text in ("[", ";", "=", "{", ","):
            has_storage = not {"static", "extern"}.isdisjoint(specifiers)
            stream.tokens[qualifier].text = "__ubsect" if has_storage else "__ubstat"
            return
        specifiers.append(text.strip("<"))
