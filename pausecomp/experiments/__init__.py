"""What is done with many models or many inputs: sweeps and data sets."""
