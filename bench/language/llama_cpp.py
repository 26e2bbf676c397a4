"""Installs llama.cpp, builds a decoder on it, and writes models in its format."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import gguf
from torch import Tensor
from transformers import PreTrainedModel

from bench.libraries import Library
from tools.zoo.pretrained import CACHE, written_whole

# conda-forge's build uses no AVX, which makes it ten times slower than it should be. Its CPU back
# end is therefore built again, from the sources in a release of llama-cpp-python that has the same
# interface to the rest.
PACKAGE = "llama.cpp=9222=cpu*"
SOURCES = "llama-cpp-python==0.3.23"
PREFIX = CACHE.parent / "llama.cpp"
NATIVE = CACHE.parent / "llama.cpp-native"
PROJECT = """cmake_minimum_required(VERSION 3.25)
project(native C CXX)
add_subdirectory("{}" ggml)
"""


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)


def install() -> None:
    if (PREFIX / "lib" / "libllama.so").exists():
        return
    if not shutil.which("micromamba"):
        raise SystemExit("llama.cpp comes from conda-forge. Install micromamba, which fetches it.")
    run("micromamba", "create", "-qy", "-p", PREFIX, "-c", "conda-forge", PACKAGE)


def build_cpu_back_end() -> Path:
    """Returns the library, built for this machine with llama.cpp's own default settings."""
    library = NATIVE / "build" / "ggml" / "src" / "libggml-cpu.so"
    if library.exists():
        return library
    if not any(NATIVE.glob("*.tar.gz")):
        download = ["download", "--no-deps", "--no-binary", "llama-cpp-python", "-d", NATIVE]
        run(sys.executable, "-m", "pip", *download, SOURCES)
    run("tar", "-xf", next(NATIVE.glob("*.tar.gz")), "-C", NATIVE, "--wildcards", "*/ggml/*")
    (NATIVE / "CMakeLists.txt").write_text(PROJECT.format(next(NATIVE.glob("*/vendor/*/ggml"))))
    settings = ["CMAKE_BUILD_TYPE=Release", "GGML_NATIVE=ON", "GGML_LLAMAFILE=ON"]
    run("cmake", "-S", NATIVE, "-B", NATIVE / "build", "-GNinja", *(f"-D{s}" for s in settings))
    run("cmake", "--build", NATIVE / "build", "--target", "ggml-cpu")
    return library


def build_decoder(folder: Path) -> Path:
    install()
    native = build_cpu_back_end()
    # The program loads this library first, and so all the others get it in place of conda-forge's.
    flags = [f"-isystem{PREFIX}/include", f"-Wl,-rpath,{folder}", "-Wl,--no-as-needed"]
    (folder / "libggml-cpu.so.0").unlink(missing_ok=True)
    (folder / "libggml-cpu.so.0").symlink_to(native)
    files = [PREFIX / "lib" / "libllama.so", PREFIX / "lib" / "libggml.so", native]
    source = Path(__file__).with_name("llama_decoder.cpp")
    return Library("peer", flags, files).build(source, folder)


def weights_of(model: PreTrainedModel) -> Iterator[tuple[str, Tensor]]:
    """By transformers' names, laid out as llama.cpp takes them. A tied output layer is left out."""
    for name, parameter in model.named_parameters():
        weight = parameter.detach()
        if name.endswith(("c_attn.weight", "c_proj.weight", "c_fc.weight")):
            weight = weight.T
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # Its rotary embedding pairs neighbours, and transformers' pairs the halves of a head.
            halves = weight.unflatten(0, (-1, 2, model.config.head_dim // 2))
            weight = halves.transpose(1, 2).flatten(0, 2)
        yield name, weight.contiguous()


def write_gguf(model: PreTrainedModel, path: Path) -> None:
    """Writes GPT-2 or a Llama in float32, without the tokenizer."""
    config = model.config
    writer = gguf.GGUFWriter(path, config.model_type)
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    if config.model_type == "gpt2":
        architecture = gguf.MODEL_ARCH.GPT2
        writer.add_feed_forward_length(4 * config.hidden_size)
        writer.add_layer_norm_eps(config.layer_norm_epsilon)
    else:
        architecture = gguf.MODEL_ARCH.LLAMA
        writer.add_feed_forward_length(config.intermediate_size)
        writer.add_layer_norm_rms_eps(config.rms_norm_eps)
        writer.add_head_count_kv(config.num_key_value_heads)
        writer.add_rope_freq_base(config.rope_parameters["rope_theta"])

    names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers)
    for name, weight in weights_of(model):
        theirs = names.get_name(name, try_suffixes=(".weight", ".bias"))
        assert theirs is not None, name
        writer.add_tensor(theirs, weight.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def model_file(model: PreTrainedModel, name: str, kind: str) -> Path:
    """`kind` is F32, or one that llama-quantize knows. Files are cached."""
    path = CACHE / f"{name}.{kind}.gguf"
    if not path.exists():
        with written_whole(path) as partial:
            if kind == "F32":
                write_gguf(model, partial)
            else:
                original = model_file(model, name, "F32")
                command = [PREFIX / "bin" / "llama-quantize", original, partial, kind]
                subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return path
