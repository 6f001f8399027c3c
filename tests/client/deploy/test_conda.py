"""When the private server's packages count as installed."""

from pgclust.deploy import conda


def test_a_marker_may_list_extra_packages(tmp_path):
    (tmp_path / conda.MARKER).write_text("\n".join(["scipy", *conda.PACKAGES]))
    assert conda.is_installed(tmp_path)


def test_a_marker_must_list_every_package(tmp_path):
    for absent in conda.PACKAGES:
        others = [package for package in conda.PACKAGES if package != absent]
        (tmp_path / conda.MARKER).write_text("\n".join(["scipy", *others]))
        assert not conda.is_installed(tmp_path), absent
