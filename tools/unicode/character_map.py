"""Makes the normalizer "Precompiled" for a few replacements, as SentencePiece would."""

import struct
from typing import Any

from tokenizers import normalizers

ENDS_A_KEY = 1 << 8
VALUE = 1 << 31


def precompiled(replacements: dict[str, str]) -> Any:
    """Its double array has a block of 256 units for each node, with no care for space."""
    units: dict[int, int] = {}
    blocks = {b"": 256}
    texts = b""
    for key, replacement in sorted((k.encode(), v.encode()) for k, v in replacements.items()):
        for end in range(1, len(key) + 1):
            block = blocks.setdefault(key[:end], 256 * (len(blocks) + 1))
            place = blocks[key[: end - 1]] ^ key[end - 1]
            units.setdefault(place, (place ^ block) << 10 | key[end - 1])
        units[place] |= ENDS_A_KEY
        units[block] = VALUE | len(texts)
        texts += replacement + b"\0"
    trie = [256 << 10, *(units.get(i, 0) for i in range(1, 256 * (len(blocks) + 1)))]
    return normalizers.Precompiled(struct.pack(f"<{len(trie) + 1}I", 4 * len(trie), *trie) + texts)
