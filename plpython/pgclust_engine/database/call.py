"""One call of an SQL function."""

from dataclasses import dataclass

from pgclust_engine.common.arguments import Arguments
from pgclust_engine.database.session import Session
from pgclust_engine.runtime.job import Job


@dataclass(frozen=True)
class Call:
    """A function's arguments, with the database and the job that it runs on."""

    # The task or the algorithm, as messages name it.
    name: str
    arguments: Arguments
    session: Session
    job: Job
