"""Walk the hierarchy, and turn each assignment, block, port and primitive into drivers and flip-flops."""

import re
from collections.abc import Iterator

from pyslang import ast

from circuits.formats.rtl.assignments import Assigned
from circuits.formats.rtl.design import (
    Design,
    FlipFlop,
    LeftOut,
    Node,
    WritePort,
    has_defaults,
    is_made_of_bits,
    width_of,
)
from circuits.formats.rtl.graph import FALSE, TRUE, Bits, Copy
from circuits.formats.rtl.process import Process, assigned_in
from circuits.formats.rtl.sources import Elaborated
from circuits.formats.rtl.words import resized
from circuits.formats.source import SourceFile, quote
from circuits.formats.yosys import UNCLOCKED

_SCOPES = (
    ast.CompilationUnitSymbol,
    ast.PackageSymbol,
    ast.InstanceArraySymbol,
    ast.GenerateBlockArraySymbol,
    ast.StatementBlockSymbol,
)
_ASSERTIONS = ("ConcurrentAssertionMember", "ImmediateAssertionMember")
_ARITHMETIC = ("Add", "Subtract", "Multiply", "Divide", "Mod")
_NARROW = (
    "this expression is narrower than its port. It is computed first and padded afterwards, as in Icarus Verilog and "
    "Yosys, whereas other tools widen its operands first; assign it to a wire to settle that"
)
_RESET = "write it as `if (reset) ... else ...`, testing the level that the edge in the list leads to"
_DATA = "takes data while its asynchronous reset is active, and reaches {}; " + _RESET


def gather(elaborated: Elaborated) -> Design:
    try:
        return _gather(Design(elaborated))
    except LeftOut:
        elaborated.repair()
        return _gather(Design(elaborated))


def _gather(design: Design) -> Design:
    start = Process(design, design.elaborated.top, "initial")
    initial_blocks, always_blocks = [], []
    for member in _members([*design.elaborated.compilation.getCompilationUnits(), design.elaborated.top]):
        match member:
            case ast.ContinuousAssignSymbol():
                process = _continuous(design, member)
                process.value(member.assignment)
                _drive(process)
            case ast.NetSymbol() | ast.VariableSymbol():
                _declare(design, member, start)
            case ast.PrimitiveInstanceSymbol():
                _primitive(_continuous(design, member), member)
            case ast.InstanceSymbol():
                _connect(design, member, start)
            case ast.ProceduralBlockSymbol() if member.procedureKind.name == "Initial":
                initial_blocks.append(member)
            case ast.ProceduralBlockSymbol() if member.procedureKind.name != "Final":
                if member.syntax.kind.name not in _ASSERTIONS:
                    always_blocks.append(member)
            case ast.NetAliasSymbol():
                raise design.unsupported(member, "an alias")
    for block in always_blocks:
        _always(design, block)
    for block in sorted(initial_blocks, key=_turn):
        start.where = block
        _run(start, block.body)
    design.initial |= {net: design.graph.mux(enable, value, net) for net, (enable, value) in start.results().items()}
    return design


def _turn(initial_block: Node) -> tuple[bool, int]:
    """The innermost blocks run first, and those that wait with #0 run last."""
    delays: list[Node] = []
    initial_block.visit(lookup_table={ast.StatementKind.Timed: delays.append})
    return bool(delays), -initial_block.parentScope.containingInstance.hierarchicalPath.count(".")


def _members(roots: list[Node]) -> Iterator[Node]:
    pending = roots[::-1]
    while pending:
        yield (member := pending.pop())
        if isinstance(member, ast.InstanceSymbol):
            pending += list(member.body)[::-1]
        elif isinstance(member, ast.SubroutineSymbol) and member.subroutineKind == ast.SubroutineKind.Task:
            pending += [one for one in member if not isinstance(one, ast.FormalArgumentSymbol)][::-1]
        elif isinstance(member, _SCOPES) or (
            isinstance(member, ast.GenerateBlockSymbol) and not member.isUninstantiated
        ):
            pending += list(member)[::-1]


def _continuous(design: Design, member: Node) -> Process:
    strength = getattr(member.syntax.parent, "strength", None)
    is_pull = isinstance(member, ast.PrimitiveInstanceSymbol) and member.primitiveType.name.startswith("pull")
    if strength is not None and re.search(f"weak|highz|supply|{'strong' if is_pull else 'pull'}", str(strength)):
        raise design.unsupported(member, "a drive strength")
    return Process(design, member)


def _drive(process: Process) -> None:
    for net, (enable, value) in process.results().items():
        shown = value if enable == TRUE else process.graph.mux(enable, value, process.held(net))
        process.design.drive(net, shown, process.where)


def _declare(design: Design, symbol: Node, start: Process) -> None:
    is_net = isinstance(symbol, ast.NetSymbol)
    if not is_net and symbol.lifetime == ast.VariableLifetime.Automatic:
        return
    if not is_net and not is_made_of_bits(symbol.type):
        start.note_real(symbol, start.real(symbol.initializer))
        return
    nets = design.nets_of(symbol)
    if is_net and (net_type := symbol.netType.netKind.name) not in ("Wire", "Tri", "UWire"):
        design.net_types |= dict.fromkeys(nets, net_type)
    if symbol.initializer is not None:
        process = _continuous(design, symbol) if is_net else start
        process.store(nets, resized(process.value(symbol.initializer), len(nets)))
        if is_net:
            _drive(process)
    elif not is_net and has_defaults(symbol.type):
        start.store(nets, start.constant(symbol.type.defaultValue.value, symbol))
    if (init := design.elaborated.init_of(symbol)) is not None:
        design.initial |= zip(nets, start.constant(init, symbol), strict=False)


def _primitive(process: Process, gate: Node) -> None:
    design, graph, name, pins = process.design, process.graph, gate.primitiveType.name, gate.portConnections
    outputs = [pin.left for pin in pins if isinstance(pin, ast.AssignmentExpression)]
    inputs = [process.value(_unconverted(pin)) for pin in pins[len(outputs) :]]
    if any(len(value) > 1 and max(value) > TRUE for value in inputs):
        raise design.error(gate, f"a terminal of this {quote(name)} is a bus; select one bit, or use assign")
    bits = [value[0] for value in inputs]
    if name in ("pullup", "pulldown"):
        design.net_types |= dict.fromkeys(process.locate(outputs[0]), "Tri1" if name == "pullup" else "Tri0")
        return
    if name in ("bufif0", "bufif1", "notif0", "notif1"):
        value = graph.mux(bits[1] ^ (name[-1] == "0"), bits[0] ^ (name[0] == "n"), design.digit("z", gate))
    elif name in ("and", "nand", "or", "nor", "xor", "xnor", "buf", "not"):
        combine = graph.parity if name[0] == "x" else graph.any if name.endswith("or") else graph.all
        value = combine(bits) ^ (name in ("nand", "nor", "xnor", "not"))
    else:
        raise design.unsupported(gate, f"the primitive {name}")
    for output in outputs:
        process.assign(output, [value])
    _drive(process)


# Ports


def _check_port(design: Design, port: Node) -> None:
    is_plain = isinstance(port, ast.PortSymbol) and port.internalSymbol is not None and is_made_of_bits(port.type)
    if not is_plain or port.direction == ast.ArgumentDirection.Ref:
        subject = f"the port {quote(port.name)}" if port.name else "a port without a name"
        raise design.error(port, f"{subject} is not one signal of bits with a direction; make it so")


def port_nets(process: Process, port: Node) -> range:
    _check_port(process.design, port)
    nets = process.symbol(port.internalSymbol) if port.internalExpr is None else process.locate(port.internalExpr)
    assert isinstance(nets, range)
    return nets


def _connect(design: Design, instance: Node, start: Process) -> None:
    for port in instance.body.portList:
        if isinstance(port, ast.InterfacePortSymbol) or (isinstance(port, ast.PortSymbol) and port.isNullPort):
            continue
        _check_port(design, port)
        outside = None if instance is design.elaborated.top else instance.getPortConnection(port).expression
        process = Process(design, instance)
        if port.direction.name == "Out" and port.initializer is not None:
            start.store(port_nets(process, port), start.value(port.initializer))
        if outside is None:
            continue
        if port.direction.name == "In":
            process.store(port_nets(process, port), _port_value(process, outside))
        elif port.direction.name == "Out":
            process.connect(outside, list(port_nets(process, port)))
        else:  # both sides are one net
            nets, inner = process.locate(getattr(outside, "left", outside)), port.internalSymbol
            if not isinstance(nets, range) or len(nets) != width_of(inner.type) or inner in design.nets:
                raise design.error(instance, f"the inout {port.name} needs one whole net of its own width; give it one")
            design.nets[inner] = nets
        _drive(process)


def _port_value(process: Process, expression: Node) -> Bits:
    """An expression on an input has its own width, and only then is padded. slang has widened its operands instead."""
    standard, inner = process.value(expression), _unconverted(expression)
    operands, width = [inner], 0
    for operand in operands:
        name = operand.op.name if isinstance(operand, ast.UnaryExpression | ast.BinaryExpression) else ""
        if name in ("Plus", "Minus", "BitwiseNot"):
            operands.append(operand.operand)
        elif name in _ARITHMETIC or name.startswith("Binary") or isinstance(operand, ast.ConditionalExpression):
            operands += operand.left, operand.right
        elif "Shift" in name or name == "Power":
            operands.append(operand.left)
        else:
            width = max(width, width_of(_unconverted(operand).type))
    if len(operands) == 1 or width >= len(standard):
        return standard
    process.narrowed = dict.fromkeys(operands, width)
    bits = resized(process.value(inner), len(standard), inner.type.isSigned)
    if bits != standard:
        SourceFile(process.design.elaborated.place(expression)).note(0, _NARROW)
    return bits


def _unconverted(expression: Node) -> Node:
    is_converted = isinstance(expression, ast.ConversionExpression) and expression.isImplicit
    return expression.operand if is_converted else expression


# Blocks


def _run(process: Process, body: Node, condition: Node = None) -> None:
    process.has_skipped = False
    process.run_if(condition, body)
    if process.has_skipped:
        process.design.switched_off |= assigned_in(body)


def _always(design: Design, block: Node) -> None:
    body, events = block.body, list[Node]()
    design.check(body, block)
    if block.procedureKind.name in ("Always", "AlwaysFF"):
        timing = body.timing if isinstance(body, ast.TimedStatement) else None
        events = timing.events if isinstance(timing, ast.EventListControl) else [timing]
        events = [event for event in events if not isinstance(event, ast.ImplicitEventControl)]
        if not all(isinstance(event, ast.SignalEventControl) and is_made_of_bits(event.expr.type) for event in events):
            raise design.unsupported(block, "an always block that does not begin with a plain @(...)")
        body = body.stmt
    edges = {event.edge.name for event in events}
    process = Process(design, block, "clocked" if edges & {"PosEdge", "NegEdge"} else "combinational")
    if "BothEdges" in edges or (process.kind == "clocked" and "None_" in edges):
        raise design.error(block, "this list is not that of a flip-flop; give each signal a posedge or a negedge")
    if any(event.iffCondition for event in events) and (len(events) > 1 or process.kind != "clocked"):
        raise design.error(block, "an iff is read only on a lone clock; test this condition with an if in the block")
    if process.kind == "combinational":
        _run(process, body)
        return _drive(process)
    triggers = [process.value(event.expr)[0] ^ (event.edge.name == "NegEdge") for event in events]
    _run(process, body, events[0].iffCondition)
    return _flip_flops(process, process.results(), list(dict.fromkeys(triggers)))


def _flip_flops(process: Process, results: Assigned, triggers: list[int]) -> None:
    """Every trigger but the clock is a reset, which also overrides what a flip-flop shows in its own cycle."""
    design, graph, block = process.design, process.graph, process.where
    following = {net: graph.mux(enable, value, net) for net, (enable, value) in results.items()}
    states = dict(zip(following, graph.leaves(len(following)), strict=True))

    def assuming(bits: Bits, at_rest: bool = False) -> Copy:
        """The block's gates where these bits are 1, and `at_rest` with each flip-flop's state in place of its net."""
        known = {origin & ~1: origin & 1 ^ 1 for origin in map(design.origin, bits) if origin > TRUE}

        def replaced(leaf: int) -> int:
            if (origin := design.origin(leaf)) & ~1 in known:
                return known[origin & ~1] ^ origin & 1
            return states.get(leaf, leaf) if at_rest else leaf

        copy = Copy(graph, graph, replaced)
        copy.done |= {bit & ~1: bit & 1 ^ 1 for bit in bits if bit > TRUE}
        return copy

    clocks, resets = [trigger for trigger in triggers if trigger > TRUE] or triggers[:1], []
    tested = [design.origin(test) >> 1 for test in process.tested]
    ranks = {trigger: [*tested, node].index(node) for trigger in clocks for node in [design.origin(trigger) >> 1]}
    for trigger in sorted(clocks, key=ranks.__getitem__):  # the clock is the one that is tested last, or not at all
        active = assuming([trigger])
        if len(clocks) > 1 and any(active.of(bit) != bit for bit in (*process.tested, *following.values())):
            resets.append(trigger)
            clocks = [clock for clock in clocks if clock != trigger]
    if len(clocks) > 1 and following:
        raise design.error(block, f"this block has a second edge that it does not test as a reset; {_RESET}")
    if ranks[clocks[0]] < len(tested):  # `if (clk)` always holds at its rising edge
        following = dict(zip(following, map(assuming(clocks).of, following.values()), strict=True))
        results = {net: (assuming(clocks).of(enable), following[net]) for net, (enable, _) in results.items()}
    shown = dict(states)
    for reset in resets:
        active, idle = assuming([reset], at_rest=True), assuming([reset ^ 1], at_rest=True)
        only_this = [reset, *(other ^ 1 for other in resets if other != reset)]
        alone, fed_back = assuming(only_this, at_rest=True), assuming(only_this)
        is_tested = any(active.of(test) == TRUE for test in process.tested if idle.of(test) != TRUE)
        for net, bit in following.items():
            is_load = is_tested and active.of(bit) != idle.of(bit) and alone.of(bit) == fed_back.of(bit)
            is_sound = is_load or alone.of(bit) in (FALSE, TRUE, states[net])
            shown[net] = graph.mux(reset, active.of(bit), shown[net]) if is_sound else design.unknown(block, _DATA, net)
    if block.declaringDefinition.name in UNCLOCKED:
        design.unclocked.update(states)
    for net, state in states.items():
        first = design.drivers[net][0].value if net in design.drivers else FALSE
        if first in design.flip_flops and not resets and design.signal_of(net).symbol.type.isUnpackedArray:
            (enable, value), later = results[net], process.deferred(net)
            enable = graph.mux(design.deferred[net], later, enable) if later != enable else enable
            design.write_ports.setdefault(net, []).append(WritePort(enable, value, clocks[0], block))
            design.deferred[net] = graph.or_(design.deferred[net], later)
            continue
        design.flip_flops[state], design.deferred[net] = FlipFlop(net, following[net], clocks[0]), process.deferred(net)
        design.drive(net, shown[net], block)
