import time

from nblib.builder import console


def test_a_step_passes_on_its_status_line_literally(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(console, "_LOG_SECONDS", 0.01)
    (tmp_path / "status").write_text("Generating [bold]: 3/48")
    printed = ""
    with console.step("[1/2] first", tmp_path / "status"):
        while not printed:
            time.sleep(0.02)
            printed = capsys.readouterr().err
    assert printed.startswith("[1/2] first")
    assert "Generating [bold]: 3/48" in printed
