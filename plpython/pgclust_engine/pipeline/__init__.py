"""From rows to results, without SQL: preparing, fitting, numbering, models, and passes over rows on disk."""
