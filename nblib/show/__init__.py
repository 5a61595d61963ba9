"""Figures, tables and token views. They take plain tables and compute nothing."""

# A build names here the folder in which its kernels leave the tables that a chapter keeps.
RESULTS_VARIABLE = "NBLIB_RESULTS"
# MyST-NB's mark for glued data. Writing it out spares every kernel an import of Sphinx.
GLUE_PREFIX = "application/papermill.record/"
GLUE_TEXT = f"{GLUE_PREFIX}text/plain"
