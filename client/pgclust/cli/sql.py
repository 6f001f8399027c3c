"""`pgclust sql`."""


def sql() -> None:
    """Print the SQL of the clustering functions. @extschema@ stands for the extension's schema."""
    from pgclust.deploy.release import Release

    print(Release.current().wrappers(), end="")
