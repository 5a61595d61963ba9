"""A set of MLP neurons to switch off, tied to the model that it was made for."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd
import torch
from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError, field_validator
from torch import Tensor

from nblib.errors import NblibError
from nblib.models import sites
from nblib.models.model import Model
from nblib.utils.staging import write_atomically


class ModelRecord(BaseModel):
    """Which model an edit belongs to. Only the fingerprint is compared."""

    model_config = ConfigDict(frozen=True)

    name: str
    revision: str = ""
    fingerprint: str


class Edit(BaseModel):
    """Neurons whose activations are zero at every position while the edit is applied."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format_version: Literal[1] = 1
    model: ModelRecord
    method: str = ""
    languages: tuple[str, ...] = ()
    neurons: tuple[tuple[NonNegativeInt, NonNegativeInt], ...]
    """(layer, neuron) pairs, counted from 0."""

    @field_validator("neurons")
    @classmethod
    def _distinct(cls, neurons: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(dict.fromkeys(neurons))

    @classmethod
    def of(
        cls,
        model: Model,
        neurons: Iterable[tuple[int, int]] | pd.DataFrame,
        method: str = "",
        languages: Iterable[str] = (),
    ) -> Self:
        """An edit of ``model``, from (layer, neuron) pairs or a table with those columns."""
        if isinstance(neurons, pd.DataFrame):
            neurons = zip(neurons["layer"], neurons["neuron"], strict=True)
        pairs = tuple((int(layer), int(neuron)) for layer, neuron in neurons)
        _check_range(pairs, model)
        record = ModelRecord(
            name=model.public_name, revision=model.revision, fingerprint=model.fingerprint
        )
        return cls(model=record, method=method, languages=tuple(languages), neurons=pairs)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read an edit that :meth:`save` wrote."""
        try:
            return cls.model_validate_json(Path(path).read_text(encoding="utf-8-sig"))
        except (OSError, UnicodeError) as error:
            raise NblibError(f"Cannot read the edit {path}: {error}") from None
        except ValidationError as error:
            problems = {".".join(map(str, p["loc"])): p["msg"] for p in error.errors()}
            if "format_version" in problems:
                raise NblibError(f"{path} is in a newer format. Upgrade nblib.") from None
            where, what = next(iter(problems.items()))
            raise NblibError(f"{path} is not an edit ({where or 'its text'}: {what}).") from None

    def save(self, path: str | Path) -> None:
        """Write the edit as JSON."""
        with write_atomically(Path(path)) as temporary:
            temporary.write_bytes(self.serialize())

    def serialize(self) -> bytes:
        """The content of the file that :meth:`save` writes."""
        return f"{self.model_dump_json(indent=1)}\n".encode()

    def __len__(self) -> int:
        return len(self.neurons)

    def __repr__(self) -> str:
        return f"Edit({len(self)} neurons of {self.model.name})"

    def table(self) -> pd.DataFrame:
        """The neurons, as `layer` and `neuron` columns."""
        return pd.DataFrame(list(self.neurons), columns=["layer", "neuron"], dtype=int)

    def by_layer(self) -> dict[int, list[int]]:
        """The neurons of each layer that has any."""
        layers: dict[int, list[int]] = {}
        for layer, neuron in sorted(self.neurons):
            layers.setdefault(layer, []).append(neuron)
        return layers

    def check(self, model: Model) -> None:
        """Refuse a model that this edit was not made for."""
        if model.fingerprint != self.model.fingerprint:
            revision = f" at revision {self.model.revision}" if self.model.revision else ""
            raise NblibError(
                f"This edit was made for {self.model.name}{revision}, and {model.name} has other "
                "weights. Load that model, or make an edit for this one with `nblib fix`."
            )
        _check_range(self.neurons, model)

    @contextmanager
    def applied(self, model: Model) -> Iterator[Model]:
        """Zero the neurons for the length of a ``with`` block. The weights are not touched."""
        self.check(model)
        if not self.neurons:
            yield model
            return
        changes = {
            sites.neurons(layer): partial(_zero, torch.tensor(neurons))
            for layer, neurons in self.by_layer().items()
        }
        with model.intervening(changes, key={"zero": sorted(self.neurons)}):
            yield model


def _zero(neurons: Tensor, activations: Tensor) -> Tensor:
    return activations.index_fill(-1, neurons.to(activations.device), 0)


def _check_range(neurons: Iterable[tuple[int, int]], model: Model) -> None:
    model.require_editable("Editing neurons")
    for layer, neuron in neurons:
        if not (0 <= layer < model.n_layers and 0 <= neuron < model.n_neurons):
            raise NblibError(
                f"{model.name} has no neuron {neuron} in layer {layer}: it has {model.n_layers} "
                f"layers of {model.n_neurons}, counted from 0."
            )
