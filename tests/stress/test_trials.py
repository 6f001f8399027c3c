"""The judge of the stress tests can fail: for a fault, and for trials that never got to show one."""

import psycopg
import pytest

from stressing import Trial, expect_no_faults, run_trial

RESULT, CLEAN_ERROR, TIMEOUT = "SELECT 1", "SELECT 1 / 0", "SELECT pg_sleep(30)"


def test_results_and_clean_errors_count_as_finished(user):
    expect_no_faults(run_trial(user, query) for query in [RESULT] * 5 + [CLEAN_ERROR] * 5 + [TIMEOUT])


@pytest.mark.parametrize("queries", [[TIMEOUT] * 3, [RESULT, TIMEOUT, TIMEOUT], []])
def test_too_few_finished_trials_fail(user, queries):
    with pytest.raises(AssertionError, match=f"of {len(queries)} trials finished"):
        expect_no_faults(run_trial(user, query) for query in queries)


def test_a_trial_that_cannot_start_is_a_fault(server):
    with server.connect() as connection:
        with pytest.raises(psycopg.errors.DivisionByZero):
            connection.execute(f"BEGIN; {CLEAN_ERROR}")
        assert "transaction is aborted" in run_trial(connection, RESULT).fault
        connection.close()


def test_a_timeout_at_the_end_of_a_trial_does_not_reach_the_next(module_db):
    # Nothing checks for interrupts between this block's sleep and the end of its statement.
    deaf = "DO $$import time; time.sleep(0.3)$$ LANGUAGE plpython3u"
    assert run_trial(module_db, deaf) == Trial(fault=None, timed_out=True)
    assert run_trial(module_db, RESULT, timeout="50s") == Trial(fault=None, timed_out=False)


def test_an_internal_error_is_a_fault(user):
    with pytest.raises(AssertionError, match="1 faults"):
        expect_no_faults([run_trial(user, "DO $$BEGIN RAISE internal_error; END$$")])
