// y = a XOR b, from four NAND primitives.
module nand_xor (a, b, y);
  input a, b;
  output y;
  wire not_both, not_only_a, not_only_b;

  nand (not_both, a, b);
  nand (not_only_a, a, not_both);
  nand (not_only_b, b, not_both);
  nand (y, not_only_a, not_only_b);
endmodule
