"""A kernel's folder changes with every module that its own can reach, however that is imported."""

import pytest

from pgclust_engine.kernels import cache

FILES = ("__init__", "a/__init__", "a/user", "a/sibling", "b/__init__", "b/first", "b/second", "unrelated")


@pytest.fixture
def digest(tmp_path, monkeypatch):
    """Writes some files of a made-up engine, and returns the digest of its module a.user."""
    monkeypatch.setattr(cache, "_ROOT", tmp_path)

    def forget():
        for memo in (cache._source, cache._inspect, cache._module_digest):
            memo.cache_clear()

    def after_writing(files, module="pgclust_engine.a.user"):
        for name, text in files.items():
            path = tmp_path / "pgclust_engine" / f"{name}.py"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        forget()
        return cache._module_digest(module)

    after_writing(dict.fromkeys(FILES, ""))
    yield after_writing
    forget()


@pytest.mark.parametrize(
    ("statement", "imported"),
    [
        ("from pgclust_engine.b.first import x", "b/first"),
        ("from pgclust_engine.b.first import *", "b/first"),
        ("from pgclust_engine.b import first, second", "b/second"),
        ("from pgclust_engine.b import (\n    # why\n    first,\n    second as other,\n)", "b/second"),
        ("from pgclust_engine.b \\\n    import second", "b/second"),
        ("from pgclust_engine.b import (\n    first,\n\n    second,\n)", "b/second"),
        ("x = 1\n\n\nfrom pgclust_engine.b import second\n\ny = 2", "b/second"),
        ("from pgclust_engine.b import x", "b/__init__"),
        ("from pgclust_engine import b", "b/__init__"),
        ("import pgclust_engine.b.first", "b/first"),
        ("import pgclust_engine.b.first", "b/__init__"),
        ("import math, pgclust_engine.b.first as other", "b/first"),
        ("from . import sibling", "a/sibling"),
        ("from . import x", "a/__init__"),
        ("from .sibling import x", "a/sibling"),
        ("from ..b import second", "b/second"),
        ("x = 1; from pgclust_engine.b.first import y", "b/first"),
        ("try:\n    from pgclust_engine.b.first import x\nexcept ImportError:\n    pass", "b/first"),
        ("class C:\n    def f(self):\n        from pgclust_engine.b import second", "b/second"),
        ("def f():\n    import pgclust_engine.b.first", "b/__init__"),
    ],
)
def test_each_form_of_import(statement, imported, digest):
    before = digest({"a/user": statement})
    assert digest({"unrelated": "x = 2"}) == before
    assert digest({imported: "x = 2"}) != before


def test_imports_of_imports_through_a_package_and_a_cycle(digest):
    files = {
        "a/user": "from ..b import x",
        "b/__init__": "from .first import x",
        "b/first": "from ..a import user, sibling",
    }
    assert digest(files) != digest({"a/sibling": "x = 2"})


def test_a_kernel_in_a_package_itself(digest):
    before = digest({"b/__init__": "from . import first"}, "pgclust_engine.b")
    assert digest({"b/first": "x = 2"}, "pgclust_engine.b") != before
