"""coursekit beside its fastest peers. docs/performance.md says how to run these."""
