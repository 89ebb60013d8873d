// Adds two numbers of any length, a bit in each cycle, from the least significant.
module serial_adder (input clk, input a, b, output sum);
  reg carry = 0;
  assign sum = a ^ b ^ carry;
  always @(posedge clk) carry <= a & b | carry & (a ^ b);
endmodule
