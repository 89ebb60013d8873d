// The Gray code of a 4-bit number: the codes of consecutive numbers differ in one bit.
module gray4 (input [3:0] x, output [3:0] code);
  assign code = x ^ {1'b0, x[3:1]};
endmodule
