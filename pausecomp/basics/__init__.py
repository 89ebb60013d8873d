"""The leaf that every package may import: errors, limits, options, text and files."""
