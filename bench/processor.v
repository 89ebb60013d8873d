// Claire Wolf's picorv32, running a loop that keeps a shifted checksum of the port `byte_in` and shows it at `sum`.
module processor (input clk, input rst, input [7:0] byte_in, output reg [7:0] sum = 0);
  wire request;
  wire [3:0] write;
  wire [31:0] at, written;
  reg [31:0] word;
  always @* case (at[8:2])
    0: word = 32'h00000293;  // li   t0, 0
    1: word = 32'h10002303;  // lw   t1, 256(zero)
    2: word = 32'h00129393;  // slli t2, t0, 1
    3: word = 32'h007342b3;  // xor  t0, t1, t2
    4: word = 32'h10502023;  // sw   t0, 256(zero)
    5: word = 32'hff1ff06f;  // j    4
    default: word = byte_in;
  endcase
  always @(posedge clk) if (!rst && request && write) sum <= written;
  picorv32 #(.ENABLE_COUNTERS(0), .ENABLE_REGS_16_31(0)) cpu (
    .clk(clk), .resetn(!rst), .irq(32'd0),
    .mem_valid(request), .mem_addr(at), .mem_wstrb(write), .mem_wdata(written), .mem_rdata(word), .mem_ready(1'b1),
    .pcpi_ready(1'b0), .pcpi_wait(1'b0), .pcpi_wr(1'b0), .pcpi_rd(32'd0));
endmodule
