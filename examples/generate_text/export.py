"""Exports a causal language model with its KV cache, and writes model.pt2 and tokenizer.json.

Needs torch and transformers. The model takes `input_ids` [1, n] and their `cache_position` [n],
and gives the logits of the token that follows, [1, 1, vocabulary].
"""

import argparse
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel
from transformers.integrations.executorch import TorchExportableModuleWithStaticCache


def export_decoder(model: PreTrainedModel, positions: int) -> torch.export.ExportedProgram:
    """The model with a cache of `positions` tokens in its buffers, for any number of new ones."""
    model.generation_config.use_cache = True
    model.generation_config.cache_implementation = "static"
    decoder = TorchExportableModuleWithStaticCache(model, batch_size=1, max_cache_len=positions)

    tokens = torch.export.Dim("tokens", max=positions)
    example = {"input_ids": torch.tensor([[1, 2, 3]]), "cache_position": torch.arange(3)}
    sizes = {"input_ids": {1: tokens}, "cache_position": {0: tokens}}
    # The logits of a whole prompt would take a quarter of a small model's time.
    head = model.get_output_embeddings()
    with head.register_forward_pre_hook(lambda _, inputs: inputs[0][:, -1:]), torch.no_grad():
        return torch.export.export(decoder.eval(), (), example, dynamic_shapes=sizes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write the files")
    parser.add_argument(
        "--model",
        default="HuggingFaceTB/SmolLM2-135M-Instruct",
        help="its name on Hugging Face, or its folder (default: %(default)s)",
    )
    parser.add_argument(
        "--positions",
        type=int,
        default=1024,
        help="how many tokens the cache holds (default: %(default)s)",
    )
    arguments = parser.parse_args()

    model = AutoModelForCausalLM.from_pretrained(arguments.model, dtype=torch.float32)
    most = getattr(model.config, "max_position_embeddings", arguments.positions)
    if not 3 <= arguments.positions <= most:
        parser.error(f"--positions must be from 3 to {most} for this model")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    torch.export.save(export_decoder(model, arguments.positions), arguments.folder / "model.pt2")
    tokenizer = AutoTokenizer.from_pretrained(arguments.model)
    tokenizer.backend_tokenizer.save(str(arguments.folder / "tokenizer.json"))


if __name__ == "__main__":
    main()
