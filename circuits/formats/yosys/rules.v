// Rules for Yosys's techmap, for two cells that its own rules do not serve.

// A select beyond a bus is x. Yosys's rule would pick a value for it.
(* techmap_celltype = "$shiftx" *)
module select(A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  input [A_WIDTH-1:0] A;
  input [B_WIDTH-1:0] B;
  output [Y_WIDTH-1:0] Y;
  wire [Y_WIDTH-1:0] bits, known;
  \$shift #(.A_SIGNED(0), .B_SIGNED(B_SIGNED), .A_WIDTH(A_WIDTH), .B_WIDTH(B_WIDTH), .Y_WIDTH(Y_WIDTH))
    data(.A(A), .B(B), .Y(bits)), mask(.A({A_WIDTH{1'b1}}), .B(B), .Y(known));
  assign Y = bits | ~known & {Y_WIDTH{1'bx}};
endmodule

// A power, by repeated squaring. Yosys has no rule for it. One with a negative exponent counts as x.
(* techmap_celltype = "$pow" *)
module power(A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  input [A_WIDTH-1:0] A;
  input [B_WIDTH-1:0] B;
  output [Y_WIDTH-1:0] Y;
  wire [Y_WIDTH-1:0] base = {{Y_WIDTH{A_SIGNED && A[A_WIDTH-1]}}, A};
  wire [Y_WIDTH*(B_WIDTH+1)-1:0] prefix;  // word k is the power whose exponent is the top k bits of B
  assign prefix[0+:Y_WIDTH] = 1;
  genvar k;
  for (k = 0; k < B_WIDTH; k = k + 1) begin : step
    wire [Y_WIDTH-1:0] square = prefix[k*Y_WIDTH+:Y_WIDTH] * prefix[k*Y_WIDTH+:Y_WIDTH];
    assign prefix[(k+1)*Y_WIDTH+:Y_WIDTH] = B[B_WIDTH-1-k] ? square * base : square;
  end
  assign Y = B_SIGNED && B[B_WIDTH-1] ? {Y_WIDTH{1'bx}} : prefix[B_WIDTH*Y_WIDTH+:Y_WIDTH];
endmodule
