"""The launcher of `backstay run`. docs/run.md is its manual, and docs/architecture.md its map."""
