"""Read one expression as a circuit. Its names are the inputs, in order of first appearance."""

from circuits.circuit import Circuit
from circuits.formats.link import link
from circuits.formats.netlist import Netlist, Terminal
from circuits.formats.source import SourceFile
from circuits.formats.verilog.bits import Bits, BitTally, Blaster
from circuits.formats.verilog.expressions import Constant, Node, Reference, expression, indices, width_of
from circuits.formats.verilog.tokens import END, Tokens


def parse_expression(text: str) -> Circuit:
    """The circuit of a Verilog expression such as `a & ~b[0] | c`. Its one output is `out`."""
    source = SourceFile("--expr")
    tokens = Tokens(text, source)
    nodes = tuple(map(_sized, expression(tokens)))
    if tokens.current != END:
        raise tokens.unexpected("one of the operators & ^ | && || == != ?:")
    netlist, selected = Netlist(source), BitTally(source)
    for node in nodes:
        if isinstance(node, Reference):
            selected.spend(1, "the expression", width_of(node.select))

    def resolve(reference: Reference, line: int) -> Bits:
        name, select = reference
        names = [f"{name}[{index}]" for index in reversed(indices(select))] if select else [name]
        return [netlist.nets[name] for name in names][::-1]

    value = Blaster(netlist, resolve, BitTally(source)).bits(nodes, 1)
    if len(value) != 1:
        raise source.error(1, f"the expression is {len(value)} bits wide; reduce it to one, for example with |(...)")
    netlist.inputs = [Terminal(name, literal, 1) for name, literal in netlist.nets.items()]
    output = "out"
    while output in netlist.nets:
        output += "_"
    netlist.join(netlist.nets[output], value[0], 1)
    netlist.outputs = [netlist.terminal(output, 1)]
    return link(netlist, "expression")


def _sized(node: Node) -> Node:
    """In a Boolean expression `0` and `1` are bits, not Verilog's 32-bit integers."""
    return Constant(node.bits, len(node.bits)) if isinstance(node, Constant) and not node.width else node
