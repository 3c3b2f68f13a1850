"""The part of `backstay run` that lives inside each worker. Importing it must not import PyTorch."""
