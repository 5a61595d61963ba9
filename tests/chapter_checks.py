"""What must never be among a chapter's outputs."""

import re

FORBIDDEN = {
    "machine path": r"(?<![\w.:/-])/(home|Users|root|tmp|work|var|opt|usr|mnt)/\w|site-packages",
    "warning": r"[a-z]Warning\b",
    "progress line": r"\d+%\||\bit/s\b|(?m:^[A-Z][^\n:<>]*: \d+/\d+$)",
    "raw repr": r" at 0x[0-9a-f]+|<Figure size|<Axes|\bnp\.\w+\(|\btensor\(|dtype[:=]",
}


def output_faults(notebook):
    faults = []
    for index, cell in enumerate(notebook.cells):
        for output in cell.get("outputs", []):
            if output.output_type == "error" or output.get("name") == "stderr":
                faults.append(f"cell {index}: error or stderr")
            data = output.get("data", {})
            shown = [output.get("text", "")]
            # Plain text is only shown where there is nothing richer.
            shown += [data["text/html"]] if "text/html" in data else map(str, data.values())
            text = re.sub(r"base64,[\w+/=]+", "", "\n".join(shown))
            for kind, pattern in FORBIDDEN.items():
                if match := re.search(pattern, text):
                    faults.append(f"cell {index}: {kind}: {text[match.start() :][:80]}")
            if "image/png" in data:
                faults.append(f"cell {index}: a plot without a caption; use figure()")
    return faults
