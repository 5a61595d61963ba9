# conda env create -f environment.yml    (or: micromamba create -f environment.yml)
# conda brings Python. The libraries come from PyPI, at the same versions as under make.
name: nblib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[lab]
