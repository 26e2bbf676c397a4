"""Exports a sentence encoder, and writes model.pt2 and tokenizer.json.

Needs torch and transformers. The model takes `input_ids` and `attention_mask` [sentences, tokens],
and gives each token's state.
"""

import argparse
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer, PreTrainedModel


def export_encoder(model: PreTrainedModel, most_tokens: int) -> torch.export.ExportedProgram:
    sizes = {0: torch.export.Dim("sentences"), 1: torch.export.Dim("tokens", max=most_tokens)}
    example = {name: torch.ones(2, 3, dtype=torch.long) for name in ("input_ids", "attention_mask")}
    model.config.use_cache = False
    return torch.export.export(
        model.eval(), (), example, dynamic_shapes=dict.fromkeys(example, sizes)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write the files")
    parser.add_argument(
        "--model",
        default="sentence-transformers/all-MiniLM-L6-v2",
        help="its name on Hugging Face, or its folder (default: %(default)s)",
    )
    parser.add_argument(
        "--tokens",
        type=int,
        default=256,
        help="the most tokens of a sentence (default: %(default)s)",
    )
    arguments = parser.parse_args()

    model = AutoModel.from_pretrained(arguments.model, dtype=torch.float32)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    torch.export.save(export_encoder(model, arguments.tokens), arguments.folder / "model.pt2")
    tokenizer = AutoTokenizer.from_pretrained(arguments.model)
    tokenizer.backend_tokenizer.save(str(arguments.folder / "tokenizer.json"))


if __name__ == "__main__":
    main()
