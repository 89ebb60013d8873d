// (ab)* in the language of the Saarland interpreter, which counts positions from 0.
#import pos_even
#import pred
repeated = ("a" && (#[pred] "a") > 0) || ("b" && (#[pred] "b") > 0)
misplaced = "b" && pos_even
result = (# (repeated || misplaced)) == 0 && !pos_even
