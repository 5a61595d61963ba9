import ipykernel  # noqa: F401

from nblib import progress


def test_importing_a_kernel_does_not_send_progress_to_standard_output(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    assert list(progress.track("abc", "Counting")) == ["a", "b", "c"]
    assert capsys.readouterr().out == ""
