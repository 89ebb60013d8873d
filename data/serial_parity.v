// Whether the bits so far, with this cycle's, hold an odd number of ones.
module serial_parity (input clk, input x, output odd);
  reg was_odd = 0;
  assign odd = was_odd ^ x;
  always @(posedge clk) was_odd <= odd;
endmodule
