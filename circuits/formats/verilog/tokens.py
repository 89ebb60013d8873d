"""Verilog's tokens, read one at a time. Comments, attributes and harmless directives count as white space."""

import re
from collections.abc import Container

from circuits.formats.source import SourceFile, quote
from pausecomp.basics.errors import InputError

_TOKEN = re.compile(
    r"""
    (?: \s++ | //[^\n]*+ | /\*.*?\*/
      | \(\*(?!\)) (?: [^"*]++ | "(?:[^"\\]|\\.)*+" | \*(?!\)) )*+ \*\)
      | `timescale (?: [\s/]*+ [0-9]++ \s*+ [munpf]?s\b ){2}
      | `default_nettype \s++ \w++ | `(?:celldefine|endcelldefine|resetall)\b
    )*+
    ( ( [^\W\d][\w$]*+ | \\\S++ )
    | (?:[0-9][0-9_]*+\s*+)? '[sS]?[bodhBODH] \s*+ [\w?]*+
    | [0-9][0-9_]*+ (?:\.[0-9]++)? (?:[eE][+-]?[0-9]++|[munpf]?s\b)?
    | [`$]\w++ | /\* | \(\* | ~[&|^] | \^~ | && | \|\| | [=!]==? | [<>]= | <<<? | >>>? | \*\* | [+-]: | . | \Z )
    """,
    re.VERBOSE | re.DOTALL,
)
_UNCLOSED = {"/*": "comment", "(*": "attribute"}
END = ""


class Tokens:
    """`current` is the next token, or `END`. An escaped name keeps its backslash, so it is never a keyword."""

    def __init__(self, text: str, source: SourceFile, keywords: Container[str] = ()) -> None:
        self.source = source
        self._text, self._keywords = text.rstrip(), keywords
        self._matches = _TOKEN.finditer(self._text)
        self._match = next(self._matches)
        self._counted, self._line, self._spent = 0, 1, 0
        self.current: str = self._match[1]

    @property
    def line(self) -> int:
        position = self._match.start(1)
        self._line += self._text.count("\n", self._counted, position)
        self._counted = position
        return self._line

    @property
    def offset(self) -> int:
        """Where the token before the current one ends."""
        return self._match.start()

    def skip_to(self, offset: int) -> None:
        self._matches = _TOKEN.finditer(self._text, offset)
        self._match = next(self._matches)
        self.current = self._match[1]

    def take(self) -> str:
        token = self.current
        if token:
            self._match = next(self._matches)
            self.current = self._match[1]
        return token

    def accept(self, token: str) -> bool:
        if self.current != token:
            return False
        self.take()
        return True

    def expect(self, token: str) -> None:
        if self.current != token:
            raise self.unexpected(f"'{token}'")
        self.take()

    def at_name(self) -> bool:
        return self._match[2] is not None and self.current not in self._keywords

    def at_count(self) -> bool:
        """Whether this is the count of a replication."""
        following = _TOKEN.match(self._text, self._match.end())
        return self.current[:1].isdigit() and following is not None and following[1] == "{"

    def spend(self, bits: int) -> None:
        """Count the bits of buses against the limit, before they are made."""
        if bits:
            self._spent += bits
            self.source.check_size(self.line, "the text, as far as this,", self._spent)

    def name(self) -> str:
        if not self.at_name():
            raise self.unexpected("a name")
        return self.take().removeprefix("\\")

    def error(self, message: str) -> InputError:
        """What does not parse here may be a part of the language that we lack, so slang gets to judge it."""
        return self.source.beyond(self.line, message)

    def unexpected(self, wanted: str) -> InputError:
        token = self.current
        if token == END:
            return self.source.error(self.line, f"the text is truncated; continue it with {wanted}")
        if token in _UNCLOSED:
            return self.source.error(
                self.line, f"this {_UNCLOSED[token]} never ends, so the text may be truncated; close it"
            )
        if token in ARITHMETIC:
            return self.error(f"the arithmetic operator {quote(token)} is not supported; use ~ & ^ | ! && || == != ?:")
        return self.error(f"{quote(token)} is out of place; write {wanted} here")


ARITHMETIC = frozenset(["+", "-", "*", "/", "%", "**", "<", ">", "<=", ">=", "<<", ">>", "<<<", ">>>", "===", "!=="])
PRIMITIVES = frozenset(["and", "nand", "or", "nor", "xor", "xnor", "buf", "not"])
_WORDS = """
    always begin bufif0 bufif1 case casex casez cmos deassign default defparam disable edge else end endcase endfunction
    endgenerate endprimitive endspecify endtable endtask event for force forever fork function generate genvar highz0
    highz1 if initial inout integer join localparam macromodule negedge nmos notif0 notif1 parameter pmos posedge
    primitive pull0 pull1 pulldown pullup rcmos real realtime release repeat rnmos rpmos rtran rtranif0 rtranif1
    specify specparam strong0 strong1 table task time tran tranif0 tranif1 tri0 tri1 triand trior trireg wait wand weak0
    weak1 while wor always_comb always_ff always_latch module endmodule input output signed assign
    wire tri reg supply0 supply1
"""
KEYWORDS = PRIMITIVES | frozenset(_WORDS.split())
