"""`pgclust demo`."""


def demo() -> None:
    """Set up the private server, find where the world's airfields crowd together, and write a report."""
    from pgclust import demo

    demo.run()
