"""Puts the probes that Pawmark planned into a syntax tree. Every node keeps its position."""

from __future__ import annotations

import ast
from bisect import bisect_left, bisect_right
from typing import Any, Union

from _pawmark.modules import PLACEHOLDER

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda]
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
# Their decorators stand before their first line.
DECORATED = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)

# Pytest's own variables start with @ too, and it leaves such names out of its reports.
VARIABLES = {"KEEPER_": "@keeper", "GATE_": "@gate"}

BIRTH = "STATE_.young[STATE_.address({})] = STATE_.stack[0] is STATE_.test"
GATES = {
    "always": "True",
    "old": "({of} is not None and not STATE_.young.get(STATE_.address({of})))",
    "lasting": "'{tag}{of}' in STATE_.lasting",
}


def find_functions(tree: ast.AST, sites: list[dict[str, Any]]) -> list[Function]:
    lines = [site["line"] for site in sites]
    found, pending = [], [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, FUNCTIONS):
            found.append(node)
        for child in ast.iter_child_nodes(node):
            # Most statements span no line that a function starts on.
            if (
                not isinstance(child, ast.stmt)
                or isinstance(child, DECORATED)
                or spans(child, lines)
            ):
                pending.append(child)
    found.sort(key=lambda node: (node.lineno, node.col_offset))
    places = [(node.lineno, getattr(node, "name", "<lambda>")) for node in found]
    if places != [(site["line"], site["name"]) for site in sites]:
        raise ValueError("Python and Pawmark disagree on where the functions are")
    return found


def spans(statement: ast.stmt, lines: list[int]) -> bool:
    return bisect_left(lines, statement.lineno) < bisect_right(lines, statement.end_lineno or 0)


def weave(function: Function, site: dict[str, Any], tag: str) -> None:
    probe = f"{tag}{site['unit']}"
    mark = resume = f"STATE_.stack[0].setdefault('{probe}')"
    # Each as a statement, and as an expression that gives nothing true. As a statement, the
    # expression would make Python report its line twice.
    probes = [(f"STATE_.stack[0]['{probe}'] = None", mark)]
    if site["newborn"]:
        probes.append((BIRTH.format(site["newborn"]), "None"))
    if site["encloses_keeper"]:
        lasts, note = "STATE_.stack[0] is not STATE_.test", f"STATE_.lasting.setdefault('{probe}')"
        probes.append((f"if {lasts}: STATE_.lasting['{probe}'] = None", f"({lasts} and {note})"))
    if site["gates"]:
        gate = " or ".join(GATES[it["kind"]].format(tag=tag, **it) for it in site["gates"])
        note = f"STATE_.stack[0].setdefault('{probe}+') or STATE_.entered.setdefault('{probe}+')"
        token = f"({note} or STATE_.tokens['{probe}+']())"
        opening = f"(GATE_ := {gate}) and {token}" if site["resumes"] else f"({gate}) and {token}"
        probes.append((f"KEEPER_ = {opening}", f"((KEEPER_ := {opening}) and None)"))
        resume = f"{mark} or (KEEPER_ := GATE_ and {token})"
    if site["resumes"]:
        Resumptions(probes[0][0], mark, resume, bool(site["gates"])).generic_visit(function)
    if isinstance(function, ast.Lambda):
        function.body = preceded(" or ".join(it for _, it in probes), function.body)
        return
    if site["allocates"]:
        note_allocations(function.body)
    prepend("\n".join(it for it, _ in probes), function.body)


def note_allocations(body: list[ast.stmt]) -> None:
    """An object from `name = object.__new__(cls)` passes through no constructor."""
    for position, statement in reversed(list(enumerate(body))):
        target = getattr(statement, "targets", [getattr(statement, "target", None)])[0]
        callee = getattr(getattr(statement, "value", None), "func", None)
        is_allocation = (
            isinstance(callee, ast.Attribute) and ast.unparse(callee) == "object.__new__"
        )
        if is_allocation and isinstance(target, ast.Name):
            body[position + 1 : position + 1] = parse(BIRTH.format(target.id), statement)


def prepend(text: str, body: list[ast.stmt]) -> None:
    """Puts code on the line that runs first anyway, so that a tracer sees no other."""
    position = next((at for at, it in enumerate(body) if makes_code(it)), len(body))
    first = body[min(position, len(body) - 1)]
    body[position:position] = parse(text, [*getattr(first, "decorator_list", ()), first][0])


def makes_code(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr):
        return not (
            isinstance(statement.value, ast.Constant) and type(statement.value.value) is str
        )
    if isinstance(statement, ast.AnnAssign):
        return statement.value is not None or not statement.simple
    return not isinstance(statement, (ast.Global, ast.Nonlocal))


def parse(text: str, place: ast.stmt | ast.expr) -> list[Any]:
    line, column = place.lineno, place.col_offset
    position = {"lineno": line, "end_lineno": line, "col_offset": column, "end_col_offset": column}

    def settle(node: Any) -> Any:
        fields = vars(node)
        if fields.get("id") == "STATE_":
            return ast.Constant(PLACEHOLDER, **position)  # type: ignore[arg-type]
        for name, value in fields.items():
            if name == "id":
                fields[name] = VARIABLES.get(value, value)
            elif type(value) is list:
                value[:] = map(settle, value)
            elif isinstance(value, ast.expr):
                fields[name] = settle(value)
        if "lineno" in fields:
            fields.update(position)
        return node

    return [*map(settle, ast.parse(text).body)]


def expression(text: str, place: ast.expr) -> Any:
    return parse(text, place)[0].value


def preceded(text: str, value: ast.expr) -> ast.expr:
    return ast.copy_location(ast.BoolOp(ast.Or(), [expression(text, value), value]), value)


class Resumptions(ast.NodeTransformer):
    """Probes each point where a function goes on. A keeper is closed while it yields."""

    pause = "KEEPER_ := None"

    def __init__(self, statement: str, mark: str, resume: str, keeps: bool) -> None:
        self.statement, self.mark, self.resume, self.keeps = statement, mark, resume, keeps
        self.is_inside = False

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if not self.is_inside:
            self.is_inside = True
            body = vars(node)["body"]
            holder = ast.Module(body, []) if isinstance(body, list) else ast.Expression(body)
            vars(node)["body"] = vars(super().generic_visit(holder))["body"]
        elif not isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            super().generic_visit(node)
        return node

    def then(self, value: ast.expr, text: str, place: ast.expr) -> ast.expr:
        pair = expression(f"(None, {text})[0]", place)
        pair.value.elts[0] = value
        return ast.copy_location(pair, place)  # type: ignore[no-any-return]

    def visit_Yield(self, node: ast.Yield) -> ast.expr:
        self.generic_visit(node)
        if self.keeps:
            node.value = self.then(node.value or expression("None", node), self.pause, node)
        return self.then(node, self.resume, node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST | list[ast.stmt]:
        """Most yields stand alone, and a statement after them costs less."""
        if self.keeps or not isinstance(node.value, ast.Yield):
            return self.generic_visit(node)
        self.generic_visit(node.value)
        return [node, *parse(self.statement, node.value)]

    def visit_Await(self, node: ast.Await | ast.YieldFrom) -> ast.expr:
        self.generic_visit(node)
        return self.then(node, self.mark, node)

    visit_YieldFrom = visit_Await

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.expr:
        self.generic_visit(node)
        if not isinstance(node.elt, ast.Starred):
            node.elt = preceded(self.mark, node.elt)
        return node

    def visit_AsyncFor(self, node: ast.AsyncFor) -> ast.AST:
        self.generic_visit(node)
        prepend(self.mark, node.body)
        return node
