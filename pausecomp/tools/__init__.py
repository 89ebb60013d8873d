"""What is done with one model: check, prove, explain, export and sample from it."""
