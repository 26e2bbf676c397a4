"""Seeded random text that is hard to tokenize."""

import random

WORDS = [
    *"the quick brown fox Jumps over LAZY dogs unaffable HTTPServer do not".split(),  # noqa: SIM905
    *("it's", "we'LL", "I'M", "don't", "they're", "'\u017f", "'d've", "...", "-----", "?!", "(a)"),
    *("1", "42", "2024", "3.14159", "\u0663\u0664\u0665", "\u00bd\u00b2", "\u2167", "a_b/c\\d"),
    *("café", "cafe\u0301", "İstanbul", "Straße", "ΟΔΥΣΣΕΥΣ", "\u01c5", "\ufb01n", "\uff21\uff22"),
    *(
        "Привет",
        "שָׁלוֹם",
        "مَرْحَبًا",
        "हिन्दी",
        "क्\u200d\u0958\u0301",
        "ภาษาไทย",
        "你好世界",
        "ｶﾞか\u3099",
    ),
    *("한국어", "\u1112\u1161\u11ab", "\U00020000", "a\u0323\u0307\u031b\u0345", "\u0600\u00aa"),
    *(
        "👩\u200d💻",
        "👍🏽",
        "🇫🇷🇩",
        "❤\ufe0f",
        "👩\u200d™\u0301",
        "\u2581",
        "\u0120",
        "##",
        "\ufffd",
    ),
    *("<0x41>", "</w>", "\x00", "\x1b[0m", "\u200b", "\ufeff", "\u00ad", "\ue000", "\U0010ffff"),
]
SPACES = [" "] * 12 + [""] * 4 + ["  ", "    ", "\n", "\n\n", "\r\n", " \n ", "\t", "\x0b", "\x1c"]
SPACES += ["\x85", "\u00a0", "\u180e", "\u2003", "\u2028", "\u3000"]
INVALID = [
    b"\xff",
    b"\x80",
    b"\xc0\xaf",
    b"\xe2\x82",
    b"\xed\xa0\x80",
    b"\xf0\x9f\x98",
    b"\xf4\x90",
]
BLOCKS = [(0x20, 0x7F), (0x80, 0x400), (0x300, 0x370), (0x400, 0x3400), (0xE000, 0x20000)]


def random_text(chance, extra_words=()):
    def word():
        kind = chance.random()
        if kind < 0.15 and extra_words:
            return chance.choice(extra_words)
        if kind < 0.75:
            return chance.choice(WORDS)
        block = chance.choice(BLOCKS)
        return "".join(chr(chance.randrange(*block)) for _ in range(chance.randint(1, 4)))

    parts = [part for _ in range(chance.randrange(10)) for part in (chance.choice(SPACES), word())]
    return "".join(parts) + chance.choice(["", "", *SPACES[-16:]])


def random_texts(count, extra_words=(), seed=0):
    chance = random.Random(seed)
    return [random_text(chance, extra_words) for _ in range(count)]


def damaged_texts(count, seed=0):
    """Bytes that are mostly not valid UTF-8."""
    chance = random.Random(seed)
    texts = [text.encode() for text in random_texts(count, seed=seed)]
    cuts = [chance.randint(0, len(text)) for text in texts]
    return [t[:at] + chance.choice(INVALID) + t[at:] for t, at in zip(texts, cuts, strict=True)]


def random_rows(count, end_id, seed=0):
    """Of ids, some of which have no token."""
    chance = random.Random(seed)
    return [chance.choices(range(end_id + 3), k=chance.randrange(12)) for _ in range(count)]


def every_character():
    """Those of the planes that have any."""
    codes = [*range(0xD800), *range(0xE000, 0x34000), *range(0xE0000, 0xE0200), 0xF0000, 0x10FFFF]
    return list(map(chr, codes))
