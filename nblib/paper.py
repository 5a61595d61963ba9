"""The tables of Nie, Schmid and Schütze (2025), as printed, to set beside a run's results.

- ``table1``, LCB's monolingual prompts: source, origin, language, prompts.
- ``table2``, replacing the confusion point: method, language, lpr, acc.
- ``table3``, the three ways to select neurons: method, language, acc.
- ``table4``, robustness on average: method, token_count, token_probability, perplexity,
  out_of_domain_acc, xnli, sentiment.
- ``table5``, the benchmark in full: task, method, source, language, acc.
- ``table6``, Table 2 by source: method, source, language, lpr, acc.
- ``table7``, robustness by language: method, language, token_count, token_probability, perplexity.
- ``table8``, XNLI and sentiment by language: task, method, language, accuracy.

The method ``original`` is Llama-3-8B-Instruct, ``counterpart`` its multilingually tuned version,
and ``edited`` the comparative edit. Rates are in per cent, also in Table 8, which prints fractions.
"""

import pandas as pd

from nblib.errors import NblibError
from nblib.resources import resource

TABLES = tuple(f"table{number}" for number in range(1, 9))
AVERAGE = "average"


def paper_table(name: str, *, averages: bool = False) -> pd.DataFrame:
    """One of the paper's tables, with a row for each observation.

    Args:
        name: ``table1`` to ``table8``.
        averages: Also return the printed averages, as rows whose ``language`` or ``source`` is
            ``"average"``. Most of Table 6's averages for a source, and one of Table 5's, are
            misprinted: recompute them from the other rows.
    """
    if name not in TABLES:
        raise NblibError(f"The paper has no {name!r}. Choose from {', '.join(TABLES)}.")
    table = pd.read_csv(resource(f"book/results/paper/{name}.csv"))
    if averages:
        return table
    is_average = table.filter(["language", "source"]).eq(AVERAGE).any(axis="columns")
    return table[~is_average].reset_index(drop=True)
