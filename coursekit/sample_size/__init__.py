"""How many patients? Formulas, criteria from resampling, and an audit of what each delivers."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
