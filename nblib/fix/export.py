"""Write an edit into an ordinary Hugging Face checkpoint.

A neuron that is always zero adds nothing through its column of the down projection, so zeroing that
column has the same effect and needs no hook. The files are copied one by one and the model is never
loaded, so the tokenizer, the template, the data type and every other weight stay as they were.
"""

import shutil
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import load_file, save_file

from nblib.errors import NblibError
from nblib.models import checkpoint
from nblib.models.edit import Edit
from nblib.models.files import list_model_files, list_weight_files
from nblib.models.model import Model
from nblib.progress import track
from nblib.utils.staging import write_atomically


def check_exportable(model: Model) -> None:
    """Refuse a checkpoint whose down projections cannot be zeroed where they lie."""
    model.require_editable("Exporting an edit")
    shapes: dict[str, list[int]] = {}
    for path in list_weight_files(model.folder):
        if path.suffix == ".safetensors":
            with safe_open(path, "pt") as file:
                shapes |= {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118
    expected = [model.config.hidden_size, model.n_neurons]
    plain = all(shapes.get(_down(layer)) == expected for layer in range(model.n_layers))
    if not plain or getattr(model.config, "quantization_config", None):
        raise NblibError(
            f"{model.name} is quantised, or not stored as plain safetensors. Fix the "
            "full-precision model, saved with `save_pretrained`, and quantise the result."
        )


def export_model(model: Model, edit: Edit, folder: str | Path) -> Path:
    """Write ``model``'s files with ``edit`` in the weights to a new ``folder``: all or nothing."""
    folder = Path(folder)
    edit.check(model)
    check_exportable(model)
    if folder.exists():
        raise NblibError(f"{folder} already exists. Remove it, or choose another folder.")
    if checkpoint.fingerprint(model.folder) != model.fingerprint:
        raise NblibError(f"The files of {model.name} have changed. Call `load_model` again.")
    columns = {_down(layer): neurons for layer, neurons in edit.by_layer().items()}
    weight_files = list_weight_files(model.folder)
    with write_atomically(folder) as temporary:
        for path in list_model_files(model.folder):
            if path not in weight_files:
                copy = temporary / path.relative_to(model.folder)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
        for path in track(weight_files, "Writing the checkpoint"):
            tensors = load_file(path)
            for name in columns.keys() & tensors.keys():
                tensors[name] = tensors[name].clone()
                tensors[name][:, columns[name]] = 0
            save_file(tensors, temporary / path.name, metadata={"format": "pt"})
            # safetensors writes for the owner alone, and a server often runs as another user.
            shutil.copymode(temporary / "config.json", temporary / path.name)
    return folder


def _down(layer: int) -> str:
    return f"model.layers.{layer}.mlp.down_proj.weight"
