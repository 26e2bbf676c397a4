"""The models of the benchmarks: how to load, feed and export each. Exports are cached."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from tools.zoo import samples
from tools.zoo.conditioning import well_conditioned
from tools.zoo.resnet import Design, ResNet
from tools.zoo.unet import UNet

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rushlight" / "models"

Inputs = dict[str, Tensor]

# Loading would draw progress bars, and list the checkpoints' unused heads.
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yields a path to write to, so that an interrupted export leaves nothing in the cache."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_stem(f"{path.stem}-{os.getpid()}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@dataclass(frozen=True)
class Pretrained(ABC):
    name: str
    repository: str = ""
    # The transformers class that loads the model.
    loader: str = "AutoModel"

    def load(self) -> nn.Module:
        model: nn.Module = getattr(transformers, self.loader).from_pretrained(self.repository)
        return model.eval()

    @abstractmethod
    def benchmark_inputs(self, batch: int = 1) -> Inputs:
        """The same in every call."""

    def export(self, batch: int = 1) -> torch.export.ExportedProgram:
        return torch.export.export(self.load(), (), self.benchmark_inputs(batch))

    def cached(self, batch: int, suffix: str) -> Path:
        return CACHE / f"{self.name}{'' if batch == 1 else f'-batch{batch}'}.{suffix}"

    def archive(self, batch: int = 1) -> Path:
        path = self.cached(batch, "pt2")
        if not path.exists():
            with written_whole(path) as partial:
                torch.export.save(self.export(batch), partial)
        return path

    def inputs_file(self, batch: int = 1) -> Path:
        path = self.cached(batch, "inputs.safetensors")
        if not path.exists():
            with written_whole(path) as partial:
                save_file(self.benchmark_inputs(batch), partial)
        return path


@dataclass(frozen=True)
class ImageModel(Pretrained):
    loader: str = "AutoModelForImageClassification"
    mean: Sequence[float] = samples.IMAGENET_MEAN
    deviation: Sequence[float] = samples.IMAGENET_DEVIATION
    input_name: str = "pixel_values"

    def inputs(self, *photographs: str) -> Inputs:
        mean, deviation = torch.tensor([self.mean, self.deviation]).view(2, 3, 1, 1)
        pixels = torch.cat([samples.photograph(name) for name in photographs])
        return {self.input_name: (pixels - mean) / deviation}

    def benchmark_inputs(self, batch: int = 1) -> Inputs:
        return self.inputs(*islice(cycle(samples.PHOTOGRAPHS), batch))


class Untrained(ImageModel):
    """Its weights are random, and the same in every process."""

    @abstractmethod
    def build(self) -> nn.Module: ...

    def load(self) -> nn.Module:
        with torch.random.fork_rng():
            torch.manual_seed(0)
            return well_conditioned(self.build(), self.benchmark_inputs(batch=4))


@dataclass(frozen=True)
class UntrainedTorchvision(Untrained):
    input_name: str = "x"

    def build(self) -> nn.Module:
        import torchvision  # It takes seconds, and few callers need it.

        model: nn.Module = torchvision.models.get_model(self.name)
        return model


class UntrainedUNet(Untrained):
    def build(self) -> nn.Module:
        return UNet()


class UntrainedGroupNormUNet(Untrained):
    def build(self) -> nn.Module:
        return UNet(norm=lambda channels: nn.GroupNorm(8, channels))


class WhisperEncoder(Pretrained):
    def load(self) -> nn.Module:
        encoder: nn.Module = super().load().get_submodule("encoder")
        return encoder

    def benchmark_inputs(self, batch: int = 1) -> Inputs:
        """Noise in the place of 30 seconds' spectrogram."""
        noise = torch.randn(batch, 80, 3000, generator=torch.Generator().manual_seed(0))
        return {"input_features": noise / 2}


class TimmResNet18(ImageModel):
    def load(self) -> nn.Module:
        model = ResNet(Design())
        model.load_state_dict(load_file(hf_hub_download(self.repository, "model.safetensors")))
        return model.eval()


class TextModel(Pretrained):
    def load(self) -> nn.Module:
        model: Any = super().load()
        model.config.use_cache = False  # A decoder's cache object cannot be exported.
        return model  # type: ignore[no-any-return]

    def inputs(self, lengths: Sequence[int], padding_side: str = "right") -> Inputs:
        """One passage of each length in tokens, padded to the longest."""
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(self.repository)
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        words = samples.PROSE.split() * 8
        rows = [
            tokenizer(" ".join(words[7 * row :]), truncation=True, max_length=length)["input_ids"]
            for row, length in enumerate(lengths)
        ]
        batch = tokenizer.pad({"input_ids": rows}, padding_side=padding_side, return_tensors="pt")
        return {name: batch[name] for name in ("input_ids", "attention_mask")}

    def benchmark_inputs(self, batch: int = 1) -> Inputs:
        return self.inputs([128] * batch)

    def archive(self, batch: int = 1) -> Path:
        """One serves every batch and length."""
        return super().archive()

    def export(self, batch: int = 1) -> torch.export.ExportedProgram:
        example = self.inputs([128, 100])
        sizes = {0: torch.export.Dim("batch", max=1024), 1: torch.export.Dim("length", max=512)}
        return torch.export.export(
            self.load(), (), example, dynamic_shapes=dict.fromkeys(example, sizes)
        )


IMAGE_MODELS = (
    TimmResNet18("resnet18", "timm/resnet18.a1_in1k"),
    ImageModel("resnet50", "microsoft/resnet-50"),
    ImageModel("vit", "google/vit-base-patch16-224", mean=(0.5,) * 3, deviation=(0.5,) * 3),
)
TEXT_MODELS = (
    TextModel("minilm", "sentence-transformers/all-MiniLM-L6-v2"),
    TextModel("bert", "google-bert/bert-base-uncased"),
    TextModel("gpt2", "openai-community/gpt2", "AutoModelForCausalLM"),
)
OTHER_MODELS = (
    UntrainedTorchvision("mobilenet_v2"),
    UntrainedTorchvision("efficientnet_b0"),
    UntrainedTorchvision("convnext_tiny"),
    UntrainedUNet("unet"),
    UntrainedGroupNormUNet("unet_group_norm"),
    WhisperEncoder("whisper", "openai/whisper-tiny"),
)
MODELS: dict[str, Pretrained] = {
    model.name: model for model in (*IMAGE_MODELS, *TEXT_MODELS, *OTHER_MODELS)
}
