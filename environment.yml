# The same requirements as pyproject.toml; a test keeps the two in step.
name: classification-course
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - anywidget>=0.9.18
  - distributed>=2024.8
  - formulaic>=1.2
  - hatchling>=1.27
  - hypothesis>=6.110
  - ipykernel>=6.29
  - ipython>=8.26
  - ipywidgets>=8.1.5
  - jinja2>=3.1
  - joblib>=1.4
  - jupyterlab>=4.3
  - lazy-loader>=0.4
  - matplotlib-base>=3.10
  - mypy>=1.11
  - nbclient>=0.10
  - nbdime>=4.0
  - nbformat>=5.10
  - nbval>=0.11
  - numpy>=2.0
  - pandas>=2.2
  - pillow>=10.4
  - pytest>=8.3
  - pyyaml>=6.0
  - ruff>=0.12
  - scikit-learn>=1.8
  - scipy>=1.15
  - statsmodels>=0.14.4
  - tqdm>=4.66
  - typer>=0.16
  - pip
  - pip:
      - playwright>=1.48
      - -e .
