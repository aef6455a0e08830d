"""coursekit beside its fastest peers. Run: uv run --group benchmarks python -m benchmarks"""
