"""Run a block's statements on gates in place of values.

Loops are unrolled and calls inlined. `break`, `continue`, `return` and `disable` set a flag, and what follows them runs
as a branch in which no flag is set.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count, product, repeat, takewhile, zip_longest

from pyslang import SVInt, ast

from circuits.formats.rtl import tables
from circuits.formats.rtl.assignments import Assignments, Table, parts_of
from circuits.formats.rtl.design import Design, Node, has_defaults, indices_of, is_made_of_bits, width_of
from circuits.formats.rtl.expressions import effects_of
from circuits.formats.rtl.graph import FALSE, TRUE, Bits
from circuits.formats.rtl.words import constant, number_of, resized

MOST_OPEN_ROUNDS = 4096
FEWEST_EXITS = 8  # after so many, and at each doubling, a solver is asked whether a loop can still be running

_WILD = {"Normal": "", "WildcardJustZ": "z", "WildcardXOrZ": "xz"}
_CARRIED = (
    "the variable {} is static, so a simulator initialises it only once and keeps its value from call to call, which "
    "reaches {}; write `function automatic`, or to keep the value, declare the variable in the module"
)
_STOPS = ("$finish", "$stop", "$fatal")
_FULL_CASE = re.compile(r"(?://|/\*)\s*(?:synopsys|synthesis|pragma)\b[\w\s]*\bfull_case\b")


class Process(Assignments):
    def __init__(self, design: Design, where: Node, kind: str = "combinational") -> None:
        super().__init__(design, where, kind)
        self.tested: list[int] = []  # the conditions of its ifs
        self.has_skipped = False
        self._flags: list[tuple[object, int]] = []  # what can be left from here, with the key of its flag
        self._function: Node = None
        self._lowest_key = 0
        self._carried: dict[int, int] = {}  # for a static variable's undefined start, the fault of reading just that

    # Locals and calls

    def _fresh(self, width: int) -> range:
        self._lowest_key -= 2 * width
        return range(self._lowest_key, self._lowest_key + 2 * width, 2)

    def _declare(self, symbol: Node, bits: Bits | None = None) -> None:
        width = width_of(symbol.type)
        if bits is None and has_defaults(symbol.type):
            bits = self.constant(symbol.type.defaultValue.value, symbol)
        elif bits is None:
            bits = [self.design.unknown(symbol) if symbol.type.isFourState or _is_static(symbol) else FALSE] * width
        self.locals[symbol] = self._fresh(width)
        self.store(self.locals[symbol], resized(bits, width))
        self.reals.pop(symbol, None)

    def _initialise(self, symbol: Node) -> None:
        self._declare(symbol, None if symbol.initializer is None else self.value(symbol.initializer))
        self.note_real(symbol, self.real(symbol.initializer))

    def _declare_statics(self, function: Node) -> None:
        """A simulator keeps their values from call to call, and synthesis does not. Where that shows, it is refused."""
        declarations: list[Node] = []
        function.body.visit(lookup_table={ast.StatementKind.VariableDeclaration: declarations.append})
        statics = [one.symbol for one in declarations if _is_static(one.symbol)]
        changed = assigned_in(function.body) if statics else set()
        for symbol in statics:
            self._initialise(symbol)
            nets, fault = self.locals[symbol], self.design.unknown(symbol, _CARRIED.format(symbol.name, "{}"))
            if symbol.initializer is None and not has_defaults(symbol.type):
                self._carried |= {self.design.unknown(symbol): fault} if symbol in changed else {}
            elif symbol in changed or any(bit > TRUE and bit not in self.design.unknowns for bit in self.read(nets)):
                self._declare(symbol, [fault] * len(nets))

    def read(self, nets: range) -> list[int]:
        bits = super().read(nets)
        return [self._carried.get(bit, bit) for bit in bits] if self._carried else bits

    def note_real(self, symbol: Node, value: float | None) -> None:
        """A real has no gates. But it can be computed with, as long as it is given constants on every path."""
        if value is not None and self._before is None and symbol.type.bitWidth == 64:  # not a shortreal
            self.reals[symbol] = value

    def effect(self, expression: Node) -> Bits:
        if isinstance(expression, ast.CallExpression):
            return self._call(expression)
        if isinstance(expression, ast.AssignmentExpression):
            if expression.timingControl is not None and not self._is_skipped(expression.timingControl):
                raise self.design.unsupported(expression, "an assignment that waits")
            return self.connect(expression, self.peek(expression.left) if expression.isCompound else ())
        old, name = self.peek(expression.operand), expression.op.name
        new = self.graph.add(old, constant(1 if "increment" in name else -1, len(old)))
        self.assign(expression.operand, new)
        return new if name.startswith("Pre") else old

    def connect(self, assignment: Node, implied: Bits) -> Bits:
        """For a port or an argument that is an output, slang makes an assignment whose right side is `implied`."""
        self.design.check(assignment, self.where)
        outer, self.implied = self.implied, implied
        bits = self.value(assignment.right)
        self.implied = outer
        real = self.real(assignment.right)
        self.assign(assignment.left, bits, assignment.isNonBlocking)
        if isinstance(assignment.left, ast.NamedValueExpression) and not assignment.isNonBlocking:
            self.note_real(assignment.left.symbol, real)
        return bits

    def _call(self, call: Node) -> Bits:
        routine = call.subroutine
        if not isinstance(routine.body, ast.Statement) or routine.syntax.kind.name == "DPIImport":
            raise self.design.unsupported(call, f"the call of {routine.name}")
        has_reals = any(isinstance(one, ast.VariableSymbol) and one.type.isFloating for one in routine)
        is_foldable = (has_reals or routine in self.design.constant_functions) and call.type.isIntegral
        if is_foldable and isinstance(folded := self._computed(call), SVInt) and not folded.hasUnknown:
            return self.constant(folded, call)
        pairs = list(zip(routine.arguments, call.arguments, strict=True))
        by_ref = {formal: self.locate(actual) for formal, actual in pairs if formal.direction.name == "Ref"}
        shared = {formal: nets for formal, nets in by_ref.items() if isinstance(nets, range)}
        if shared != by_ref:
            raise self.design.unsupported(call, "an argument by ref with a variable index")
        pairs = [(formal, actual) for formal, actual in pairs if formal not in shared]
        given = {
            formal: self.value(actual.left if formal.direction.name == "InOut" else actual)
            for formal, actual in pairs
            if formal.direction.name != "Out"
        }
        outer = self.locals, self._flags, self._function
        self.locals, self._flags, self._function = shared, [], routine
        result = routine.returnValVar
        is_function = routine.subroutineKind == ast.SubroutineKind.Function
        if is_function:  # the static variables of a task are like those of its module
            self._declare_statics(routine)
        for symbol in (*dict(pairs), *[result] * (result is not None)):
            if is_function or not _is_static(symbol):
                self._declare(symbol, given.get(symbol))
            elif symbol in given and isinstance(nets := self.symbol(symbol), range):
                self.store(nets, resized(given[symbol], len(nets)))
        with self._leavable(routine):
            self.run(routine.body)
        returned = [FALSE] if result is None else self.read(self.locals[result])
        if number_of(returned) is not None:
            self.design.constant_functions.add(routine)
        outputs = [
            (actual, self._loaded(self.symbol(formal))) for formal, actual in pairs if formal.direction.name != "In"
        ]
        self.reals = {symbol: real for symbol, real in self.reals.items() if symbol not in self.locals}
        self.locals, self._flags, self._function = outer
        for actual, bits in outputs:
            self.connect(actual, bits)
        return returned

    # Branches

    def _branches(
        self, arms: list[tuple[int, Node]], default: Node, complete: Node, table: Table | None = None
    ) -> None:
        arms += [(TRUE, default)] * (default is not None)
        conditions = [condition for condition, _ in arms]
        self.has_skipped |= FALSE in conditions or TRUE in conditions[:-1]
        self._choose([(condition, partial(self.run, body)) for condition, body in arms], complete, table)

    def run_if(self, condition: Node, body: Node) -> None:
        self._branches([(TRUE if condition is None else self.truth(condition), body)], None, None)

    def _if(self, statement: Node) -> None:
        arms: list[tuple[int, Node]] = []
        rest = statement
        while isinstance(rest, ast.ConditionalStatement):
            if arms and (arms[-1][0] == TRUE or effects_of(rest.conditions[0].expr)):
                break  # a condition that assigns something must wait until the arms before it have failed
            arms.append((self.condition(rest), rest.ifTrue))
            rest = rest.ifFalse
        self.tested += [condition for condition, _ in arms]
        self._branches(arms, rest, statement if statement.check.name in ("Unique", "Priority") else None)

    def _case(self, statement: Node) -> None:
        bits, wild = self.value(statement.expr), _WILD.get(statement.condition.name)
        if not is_made_of_bits(statement.expr.type) and number_of(bits) is None:
            raise self.design.unsupported(statement, "a case on a string or a real")
        arms: list[tuple[int, Node]] = []
        listed: dict[int | None, int] = {}  # for each label that is a number, its first arm's condition
        for item in statement.items:
            if wild is None:
                matches = [self.inside(bits, statement.expr.type.isSigned, label) for label in item.expressions]
                arms.append((self.graph.any(matches), item.stmt))
                continue
            labels, matches = [], []
            for one in item.expressions:
                earlier = [*(condition for condition, _ in arms), *matches] if effects_of(one) else []
                label = self.value_if(self.graph.any(earlier) ^ 1, one) if earlier else self.value(one)
                if label and (label := self._pattern(label, bits, wild)):
                    labels.append(label)
                    matches.append(self.equal(bits, label))
            arms.append((self.graph.any(matches), item.stmt))
            for label in labels:
                listed.setdefault(number_of(label), arms[-1][0])
        selector = list(takewhile(lambda bit: bit > TRUE, bits))
        is_plain = (
            None not in listed
            and len({bit >> 1 for bit in selector}) == len(selector)
            and not any(bits[len(selector) :])
        )
        is_dense = (
            is_plain and 2 ** len(selector) <= 2 * len(listed) and all(condition != TRUE for condition, _ in arms)
        )
        table = (
            Table(selector, [listed.get(number, TRUE) for number in range(2 ** len(selector))]) if is_dense else None
        )
        self._branches(arms, statement.defaultCase, statement if self._is_full(statement) else None, table)

    def _pattern(self, label: Bits, bits: Bits, wild: str) -> Bits:
        """A label with its x and z settled against the selector's. It is empty if it cannot match: no signal is x."""
        letters, origin, pattern = self.design.letters, self.design.origin, []
        if not letters:
            return label
        for a, b in zip_longest(bits, label, fillvalue=FALSE):
            letter = letters.get(origin(b) if wild else b, "?")  # a pattern may come through a wire or a port
            if letter in wild or letters.get(a, "!") in wild + letter:
                b = a
            elif b in letters:
                return ()
            pattern.append(b)
        return pattern

    def _is_full(self, case: Node) -> bool:
        if case.defaultCase is not None or not case.items:
            return False
        attributes = self.design.elaborated.compilation.getAttributes(case)
        comments = "".join(trivia.getRawText() for trivia in case.syntax.items[0].getFirstToken().trivia)
        promised = case.check.name in ("Unique", "Priority") or any(one.name == "full_case" for one in attributes)
        return promised or bool(_FULL_CASE.search(comments))

    # Sequences and loops

    @contextmanager
    def _leavable(self, target: object) -> Iterator[None]:
        (key,) = self._fresh(1)
        self._flags.append((target, key))
        self._set(key, (TRUE, FALSE))
        yield
        self._flags.pop()

    def _leave(self, target: object, when: int = TRUE) -> None:
        self._set(next(key for known, key in reversed(self._flags) if known is target), (TRUE, when))

    def _in_turn(self, steps: Iterator[object], reached: int = TRUE, exits: int = 1) -> None:
        """The iterator does the work, one step for each item. A step is `reached` if no exit before it was taken."""
        for _ in steps:
            leaving = self.graph.any([self._assigned[key][1] for _, key in self._flags]) if self._flags else FALSE
            if leaving != FALSE:
                reached = self.graph.and_(reached, leaving ^ 1)
                if exits >= FEWEST_EXITS and exits.bit_count() == 1:
                    from circuits.formats.rtl.unknowns import is_never

                    if is_never(self.graph, reached):
                        return None
                return self._choose([(leaving ^ 1, partial(self._resume, steps, reached, exits + 1))])
        return None

    def _resume(self, steps: Iterator[object], reached: int, exits: int) -> None:
        for _, key in self._flags:
            self._set(key, (TRUE, FALSE))
        self._in_turn(steps, reached, exits)

    def _rounds(self, loop: Node) -> Iterator[int]:
        """Before each round, the condition for it."""
        match loop:
            case ast.ForLoopStatement():
                for step in loop.initializers:
                    self.value(step)
                while True:
                    yield TRUE if loop.stopExpr is None else self.truth(loop.stopExpr)
                    for step in loop.steps:
                        self.value(step)
            case ast.ForeachLoopStatement():
                dimensions = [dimension for dimension in loop.loopDims if dimension.loopVar is not None]
                if any(dimension.range is None for dimension in dimensions):
                    raise self.design.unsupported(loop, "a foreach over something without a fixed size")
                for numbers in product(*(indices_of(dimension.range)[::-1] for dimension in dimensions)):
                    for dimension, number in zip(dimensions, numbers, strict=True):
                        self._declare(dimension.loopVar, constant(number, 32))
                    yield TRUE
            case ast.ForeverLoopStatement():
                yield from repeat(TRUE, MOST_OPEN_ROUNDS)
                raise self.design.unsupported(loop, "a forever without a constant bound")
            case ast.RepeatLoopStatement():
                times = resized(bits := self.value(loop.count), len(bits) + 1, loop.count.type.isSigned)
                yield from (self.graph.less(constant(done, len(times)), times, signed=True) for done in count())
            case _:
                yield TRUE if isinstance(loop, ast.DoWhileLoopStatement) else self.truth(loop.cond)
                while True:
                    yield self.truth(loop.cond)

    def _unrolled(self, loop: Node) -> Iterator[None]:
        for rounds, condition in enumerate(self._rounds(loop)):
            if rounds > MOST_OPEN_ROUNDS and condition > TRUE:
                fault = f"whether this loop goes on still depends on a signal after {MOST_OPEN_ROUNDS:,} rounds"
                is_static = self._function is not None and self._function.defaultLifetime.name == "Static"
                remedy = "give it a constant bound as well" + ", or make its function or task automatic" * is_static
                raise self.design.error(loop, f"{fault}; {remedy}")
            self._leave(ast.BreakStatement, condition ^ 1)
            yield
            with self._leavable(ast.ContinueStatement):
                self.run(loop.body)
            yield

    def run(self, statement: Node) -> None:
        match statement:
            case ast.ExpressionStatement():
                self._expression(statement.expr)
            case ast.ConditionalStatement():
                self._if(statement)
            case ast.CaseStatement():
                self._case(statement)
            case ast.StatementList():
                self._in_turn(map(self.run, statement.list))
            case ast.BlockStatement() if statement.blockKind == ast.StatementBlockKind.Sequential:
                with self._leavable(statement.blockSymbol):
                    self.run(statement.body)
            case ast.VariableDeclStatement():
                if not _is_static(statement.symbol):
                    self._initialise(statement.symbol)
            case (
                ast.ForLoopStatement()
                | ast.ForeachLoopStatement()
                | ast.ForeverLoopStatement()
                | ast.RepeatLoopStatement()
                | ast.WhileLoopStatement()
                | ast.DoWhileLoopStatement()
            ):
                with self._leavable(ast.BreakStatement):
                    self._in_turn(self._unrolled(statement))
            case ast.BreakStatement() | ast.ContinueStatement():
                self._leave(type(statement))
            case ast.ReturnStatement():
                if statement.expr is not None:
                    result = self.locals[self._function.returnValVar]
                    self.store(result, resized(self.value(statement.expr), len(result)))
                self._leave(self._function)
            case ast.DisableStatement() if statement.target.getSymbolReference() in dict(self._flags):
                self._leave(statement.target.getSymbolReference())
            case ast.TimedStatement() if self._is_skipped(statement.timing):
                self.run(statement.stmt)
            case ast.EmptyStatement() | ast.ImmediateAssertionStatement() | ast.ConcurrentAssertionStatement():
                pass
            case _:
                self.design.check(statement, self.where)
                raise self.design.unsupported(statement, "this statement")

    def _is_skipped(self, timing: Node) -> bool:
        """What an initial block assigns after a delay is no initial value, unless that is #0, as in Vitis HLS."""
        if not isinstance(timing, ast.DelayControl):
            return False
        return self.kind != "initial" or not effects_of(self.where) or self.truth(timing.expr) == FALSE

    def _expression(self, expression: Node) -> None:
        """A system task only talks to the simulator, unless it has an output or stops the design before it starts."""
        if not getattr(expression, "isSystemCall", False) or expression.subroutineName == "$value$plusargs":
            self.value(expression)
        elif (name := expression.subroutineName) in ("$readmemh", "$readmemb"):
            memory = expression.arguments[1].left
            whole = self.locate(memory)
            for first, bits in tables.load(self, expression):
                self.store(whole[first : first + len(bits)], bits)
        elif name in _STOPS and self.kind == "initial" and self._before is None:
            remedy = "check its parameters, or if this is a test bench, choose the design with --top"
            raise self.design.error(expression, f"{name} stops the design as it starts; {remedy}")
        elif name[0] != "$" or any(isinstance(argument, ast.AssignmentExpression) for argument in expression.arguments):
            raise self.design.unsupported(expression, name if name[0] == "$" else f"the method {name}")


def _is_static(variable: Node) -> bool:
    return bool(variable.lifetime == ast.VariableLifetime.Static)


def assigned_in(code: Node) -> set[Node]:
    """The variables that its text assigns to."""
    targets = [
        one.operand if isinstance(one, ast.UnaryExpression) else getattr(one, "left", None) for one in effects_of(code)
    ]
    return {part.getSymbolReference() for target in targets if target is not None for part in parts_of(target)}
