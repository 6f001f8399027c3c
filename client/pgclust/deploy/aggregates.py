"""Writes the aggregates that cluster a query's own rows, from the signatures of their algorithms."""

import jinja2

from pgclust_engine.algorithms import find_algorithm
from pgclust_engine.common.fit_aggregates import FIT_ARGUMENTS


def write_aggregates(template: str) -> str:
    """Fill the template in for each algorithm, with and without options, as an aggregate has no defaults."""
    aggregate = jinja2.Template(template, undefined=jinja2.StrictUndefined, keep_trailing_newline=True)
    return "\n".join(
        aggregate.render(
            algorithm=name,
            arguments=[own for own in find_algorithm(name).signatures[0].arguments if own.name in names],
            has_options=has_options,
        )
        for name, names in FIT_ARGUMENTS.items()
        for has_options in (False, True)
    )
