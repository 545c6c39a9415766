"""Puts a service's probes into a syntax tree. Only a file that is not in the cache needs this."""

from __future__ import annotations

import ast
from json import dumps, loads
from typing import Any

from _pawmark import weaving
from _pawmark.service.relay import Relay


class Resumptions(weaving.Resumptions):
    pause = "KEEPER_ := STATE_.suspend(KEEPER_)"


def compile_probed(relay: Relay, path: str, file: str, source: bytes, tag: str) -> tuple[Any, ...]:
    """Gives what `Loading.register` takes, or nothing for a file that cannot have probes."""
    request = {"path": file, "code": source.decode()}
    probes = loads(relay.ask(f"python {dumps(request)}")).get("probes")
    if probes is None:
        return ()
    tree = ast.parse(source, path)
    functions = weaving.find_functions(tree, probes)
    sites, keeps, imports = {}, [], {}
    for position, probe in enumerate(probes):
        site = f"{tag}{position}"
        sites[site] = dumps(probe["site"])
        keeps += [(name, site) for name in probe["site"].get("keeps", ())]
        if probe["imports"]:
            imports[site] = probe["imports"]
        if probe["is_probed"]:
            weave(functions[position], probe, site, tuple(f"{tag}{it}" for it in probe["makers"]))
    return compile(tree, path, "exec", dont_inherit=True), sites, keeps, imports


def weave(
    function: weaving.Function, probe: dict[str, Any], site: str, makers: tuple[str, ...]
) -> None:
    is_new, hit = f"'{site}' not in STATE_.scope().seen", f"STATE_.hit('{site}')"
    statement, mark = f"if {is_new}: {hit}", f"({is_new} and {hit})"
    is_lasting, resumes = probe["is_lasting"], probe["resumes"]
    keeps = is_lasting or probe["is_keeper"]
    enter = "STATE_.enter('')" if is_lasting else f"STATE_.enter('{site}', {makers!r})"
    leave = "STATE_.suspend(KEEPER_)" if resumes else "STATE_.leave(KEEPER_)"
    if resumes:
        resume = f"{mark} or (KEEPER_ := {enter})" if keeps else mark
        Resumptions(statement, mark, resume, keeps).generic_visit(function)

    # A keeper's own site belongs to the scope around it. That of a hidden function is lasting too.
    if isinstance(function, ast.Lambda) and keeps:
        opening = f"(KEEPER_ := {enter})"
        steps = f"{opening}, {mark}" if is_lasting else f"{mark}, {opening}"
        whole = weaving.expression(f"({steps}, None, {leave})[2]", function.body)
        whole.value.elts[2] = function.body
        function.body = whole
    elif isinstance(function, ast.Lambda):
        function.body = weaving.preceded(mark, function.body)
    elif keeps:
        opening = f"KEEPER_ = {enter}"
        steps = f"{opening}\n{statement}" if is_lasting else f"{statement}\n{opening}"
        enclose(function.body, steps, leave)
    else:
        weaving.prepend(statement, function.body)


def enclose(body: list[ast.stmt], opening: str, closing: str) -> None:
    start = next((at for at, it in enumerate(body) if weaving.makes_code(it)), len(body))
    rest = body[start:]
    weaving.prepend(f"{opening}\ntry: pass\nfinally: {closing}", body)
    del body[len(body) - len(rest) :]
    guard: Any = body[-1]
    guard.body = rest or guard.body
