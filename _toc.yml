# The book's pages, in order. `nblib build` executes each page that has a .py source.
format: jb-book
root: book/index
parts:
  - caption: The problem
    numbered: 1
    chapters:
      - file: book/01_introduction
      - file: book/02_background
      - file: book/03_benchmark
      - file: book/04_confusion_points
  - caption: The mechanism
    numbered: 1
    chapters:
      - file: book/05_layers
      - file: book/06_neurons
  - caption: The remedy
    numbered: 1
    chapters:
      - file: book/07_editing
      - file: book/08_robustness
      - file: book/09_against_tuning
  - caption: Beyond the paper
    numbered: 1
    chapters:
      - file: book/10_better_edit
      - file: book/11_your_model
      - file: book/12_conclusions
  - caption: Appendices
    chapters:
      - file: book/a_code_switching
      - file: book/b_tables
      - file: book/c_setup
      - file: book/glossary
      - file: book/bibliography
  - caption: Manual
    chapters:
      - file: docs/install
      - file: docs/build
      - file: docs/parameters
      - file: docs/data
      - file: docs/teaching
      - file: docs/sweep
      - file: docs/score
      - file: docs/bench
      - file: docs/fix
      - file: docs/outputs
      - file: docs/metrics
      - file: docs/library
      - file: docs/speed
      - file: docs/api
