// A barrel shifter: y is x rotated left by 0 to 3 places.
module rotate4 (input [3:0] x, input [1:0] places, output [3:0] y);
  wire [3:0] halfway;
  choose by_one (.pick(places[0]), .on({x[2:0], x[3]}), .off(x), .out(halfway));
  choose by_two (.pick(places[1]), .on({halfway[1:0], halfway[3:2]}), .off(halfway), .out(y));
endmodule

module choose (input pick, input [3:0] on, off, output [3:0] out);
  assign out = pick ? on : off;
endmodule
