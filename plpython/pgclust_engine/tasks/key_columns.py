"""The columns behind the `key` of a result, from which the client gives keys their own types."""

from pgclust_engine.common.arguments import Arguments
from pgclust_engine.database.call import Call
from pgclust_engine.database.params import bound_params
from pgclust_engine.database.reading.keys import choose_key
from pgclust_engine.database.reading.new_rows import id_column_of_new_rows
from pgclust_engine.database.source import open_source
from pgclust_engine.database.writing.model_table import open_model
from pgclust_engine.tasks.models import stored_header


def key_columns(call: Call) -> dict[str, str]:
    """Return the type of each column of the key that a call with these arguments has used, by its name."""
    arguments = call.arguments
    given = arguments.text("source")
    source = open_source(
        call.session, given, bound_params(arguments, given, arguments.optional_text("pairs") or "")
    )
    id_column = arguments.optional_text("id_column")
    if arguments.given("model"):
        fitted = Arguments(stored_header(open_model(call), call.job)["arguments"])
        id_column = id_column_of_new_rows(arguments, fitted, source)
    return {
        column.name: column.type + "[]" * column.is_array
        for column in choose_key(source, id_column, "no ids").columns
    }
