"""How an entry of the zoo is built, fed and exported. Exports are cached, as they take minutes."""

import hashlib
from dataclasses import dataclass, field
from importlib.metadata import version

import torch
import transformers
from safetensors.torch import load_file, save_file

from architectures import well_conditioned
from tools.zoo import samples
from tools.zoo.matching import flat_outputs
from tools.zoo.pretrained import CACHE, written_whole


def _without_cache(model):
    """A decoder's cache object cannot be exported."""
    for module in model.modules():
        if hasattr(getattr(module, "config", None), "use_cache"):
            module.config.use_cache = False
    return model


@dataclass(frozen=True)
class Hub:
    """A class of the transformers library, with pretrained weights."""

    name: str
    repository: str

    def __call__(self, inputs):
        model = getattr(transformers, self.name).from_pretrained(self.repository, dtype="float32")
        return _without_cache(model).eval()


@dataclass(frozen=True)
class Small:
    """A class of the transformers library, with these settings and random weights."""

    name: str
    settings: dict

    def __call__(self, inputs):
        model_class = getattr(transformers, self.name)
        model = _without_cache(model_class(model_class.config_class(**self.settings)))
        return well_conditioned(model, inputs)


@dataclass(frozen=True)
class Timm:
    name: str
    settings: dict = field(default_factory=dict)

    def __call__(self, inputs):
        import timm

        model = timm.create_model(self.name, **self.settings).eval()
        return model if self.settings.get("pretrained") else well_conditioned(model, inputs)


@dataclass(frozen=True)
class Torchvision:
    name: str
    settings: dict = field(default_factory=dict)

    def __call__(self, inputs):
        import torchvision

        return well_conditioned(torchvision.models.get_model(self.name, **self.settings), inputs)


@dataclass(frozen=True)
class Own:
    """A module that no library has in a class."""

    module_class: type

    def __call__(self, inputs):
        return well_conditioned(self.module_class(), inputs)


@dataclass(frozen=True)
class Noise:
    sizes: tuple

    def __call__(self):
        return torch.randn(self.sizes)


@dataclass(frozen=True)
class Tokens:
    sizes: tuple
    # Appended to each row, for a model that looks for it.
    last: int | None = None

    def __call__(self):
        tokens = torch.randint(5, 200, self.sizes)
        if self.last is not None:
            tokens[:, -1] = self.last
        return tokens


@dataclass(frozen=True)
class Padding:
    """A mask for rows of these lengths."""

    lengths: tuple

    def __call__(self):
        return (torch.arange(max(self.lengths)) < torch.tensor(self.lengths)[:, None]).long()


@dataclass(frozen=True)
class Photograph:
    def __call__(self):
        return (samples.photograph("chelsea.png") - 0.45) / 0.225


@dataclass(frozen=True)
class Entry:
    build: object
    inputs: dict

    def exported(self, name):
        """The plainly exported archive, some inputs, and PyTorch's outputs for them."""
        libraries = [version(each) for each in ("torch", "transformers", "timm", "torchvision")]
        key = hashlib.sha256(repr((self, libraries)).encode()).hexdigest()[:12]
        archive, inputs, outputs = (
            CACHE / "zoo" / f"{name}-{key}{suffix}"
            for suffix in (".pt2", "-inputs.safetensors", "-outputs.safetensors")
        )
        if not archive.exists():
            self._export(archive, inputs, outputs)
        return archive, load_file(inputs), load_file(outputs)

    def _export(self, archive, inputs_path, outputs_path):
        torch.manual_seed(0)
        example, inputs = ({name: make() for name, make in self.inputs.items()} for _ in range(2))
        model = self.build(example)
        with torch.no_grad():
            outputs = flat_outputs(model(**inputs))
        for path, tensors in (inputs_path, inputs), (outputs_path, outputs):
            with written_whole(path) as partial:
                save_file(
                    {key: each.contiguous().clone() for key, each in tensors.items()}, partial
                )
        with written_whole(archive) as partial:
            torch.export.save(torch.export.export(model, (), example), partial)
