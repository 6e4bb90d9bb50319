"""What one site teaches the default model: lessons from marked alerts, and a baseline of ordinary traffic.

Both are layers over the bundled experts, so neither disturbs the other, and both outlive an upgrade of the experts.
Nothing here imports Numba, which cannot run in the sandbox of the web console.
"""
