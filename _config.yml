# Jupyter Book's settings. `nblib build` executes the chapters first, so nothing is executed here.
title: Language Confusion
author: the nblib contributors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [_build, .venv, "**.ipynb_checkpoints"]

execute:
  execute_notebooks: "off"
  stderr_output: remove # the build reports it as an error, with its cell

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

bibtex_bibfiles: [book/references.bib]

latex:
  use_jupyterbook_latex: false

sphinx:
  config:
    # Jupyter Book's own list, less what talks to other hosts, plus a local copy of MathJax
    # and the API reference.
    extensions:
      - myst_nb
      - nblib.builder.api
      - jupyter_book
      - sphinx_book_theme
      - sphinx_comments # unused, but Jupyter Book sets its options
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinx_togglebutton
      - sphinxcontrib.bibtex
      - sphinx-mathjax-offline
    language: en
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_favicon: book/_static/favicon.svg
    html_show_copyright: false
    html_use_index: false # no page links to these two, and search finds what they list
    html_domain_indices: false
    html_theme_options:
      home_page_in_toc: true
      navbar_persistent: [] # the sidebar has the search box
      search_bar_text: Search the book
      show_toc_level: 2
      use_download_button: true
      use_fullscreen_button: false
    bibtex_default_style: plain
    bibtex_reference_style: author_year
    add_module_names: false
    toc_object_entries: false
    myst_heading_anchors: 3
    nb_merge_streams: true
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
