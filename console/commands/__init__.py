"""One module for each command of `weir`, with `add_arguments(parser)` and `run(arguments, settings)`."""
