from nblib.cli.common import save_text
from nblib.utils.output_file import OutputFile
from nblib.utils.output_policy import OutputPolicy


def test_save_writes_half_an_emoji_and_leaves_stdout_to_the_scores(tmp_path, capsys):
    path = tmp_path / "out.txt"
    save_text(OutputFile(path, OutputPolicy()), "sí \ud83d")
    assert path.read_bytes() == "sí \\ud83d".encode()
    assert capsys.readouterr() == ("", f"Saved: {path}\n")
