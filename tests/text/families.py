"""Small tokenizers with the steps of published ones, trained on the spot."""

import functools
import json

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, processors, trainers
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

from texts import random_texts
from tools.unicode.character_map import precompiled

CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
LEAD = r"[^\r\n\p{L}\p{N}]?"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
LLAMA3 = rf"{CONTRACTIONS}|{LEAD}\p{{L}}+|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{SPACES}"
QWEN2 = LLAMA3.replace("{1,3}", "")
CASED = (
    rf"{LEAD}{UPPER}*{LOWER}+{CONTRACTIONS}?|{LEAD}{UPPER}+{LOWER}*{CONTRACTIONS}?"
    rf"|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{SPACES}"
)
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]
SPECIAL = ["<pad>", "<unk>", "<s>", "</s>"]
ADDED = [
    AddedToken("<mask>", lstrip=True, special=True),
    AddedToken("<|end|>", rstrip=True, special=True),
    AddedToken("<|end|>!", normalized=False),
    AddedToken("Fox", single_word=True),
    AddedToken("Crème Brûlée", normalized=True, lstrip=True, rstrip=True),
    AddedToken("<Loud>", special=True, normalized=True),
    AddedToken("over", normalized=False, single_word=True),
]
ADDED_WORDS = [*SPECIAL, *(token.content for token in ADDED), "creme brulee", "<|end", "<loud>"]


def template():
    return processors.TemplateProcessing(
        single="<s> $A </s>",
        pair="<s> $A </s> $B:1 </s>:2",
        special_tokens=[("<s>", 2), ("</s>", 3)],
    )


def trained(model, trainer, options=None, **steps):
    tokenizer = Tokenizer(model)
    for name, step in steps.items():
        setattr(tokenizer, name, step)
    teacher = trainer(vocab_size=700, special_tokens=SPECIAL, show_progress=False, **options or {})
    tokenizer.train_from_iterator(random_texts(60, seed=1), teacher)
    return tokenizer


def byte_level(*splitters, model=None, **steps):
    splitters = splitters or [pre.ByteLevel(add_prefix_space=False)]
    return trained(
        model or models.BPE(),
        trainers.BpeTrainer,
        {"initial_alphabet": pre.ByteLevel.alphabet()},
        pre_tokenizer=pre.Sequence(list(splitters)),
        decoder=decoders.ByteLevel(),
        **steps,
    )


def split_by(pattern, **settings):
    spelling = pre.ByteLevel(add_prefix_space=False, use_regex=False)
    return byte_level(pre.Split(Regex(pattern), "isolated"), spelling, **settings)


def with_byte_fallback(tokenizer):
    """One byte is left out, so that some characters stay unknown."""
    file = json.loads(tokenizer.to_str())
    vocabulary = file["model"]["vocab"]
    tokens = [t for t in BYTE_TOKENS if t != "<0xEF>" and tokenizer.token_to_id(t) is None]
    if isinstance(vocabulary, list):
        vocabulary += [[token, -20.0] for token in tokens]
    else:
        vocabulary |= {token: i for i, token in enumerate(tokens, len(vocabulary))}
    file["model"]["byte_fallback"] = True
    return Tokenizer.from_str(json.dumps(file))


def sentence_piece(**steps):
    joining = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    decoder = decoders.Sequence([*joining, decoders.Strip(" ", 1, 0)])
    model = models.BPE(unk_token="<unk>", fuse_unk=True)
    return with_byte_fallback(
        trained(model, trainers.BpeTrainer, decoder=decoder, post_processor=template(), **steps)
    )


def word_piece(**normalizing):
    return trained(
        models.WordPiece(unk_token="<unk>", max_input_chars_per_word=12),
        trainers.WordPieceTrainer,
        normalizer=norm.BertNormalizer(**normalizing),
        pre_tokenizer=pre.BertPreTokenizer(),
        post_processor=processors.BertProcessing(("</s>", 3), ("<s>", 2)),
        decoder=decoders.WordPiece(cleanup=normalizing["lowercase"]),
    )


def unigram(normalizer, scheme):
    return trained(
        models.Unigram(),
        trainers.UnigramTrainer,
        {"unk_token": "<unk>"},
        normalizer=normalizer,
        pre_tokenizer=pre.Sequence([pre.WhitespaceSplit(), pre.Metaspace(prepend_scheme=scheme)]),
        post_processor=template(),
        decoder=decoders.Metaspace(prepend_scheme=scheme),
    )


REPLACEMENTS = {"e\u0301": "é", "\u00aa": "a", "™": "TM", "\u0958": "q", "\r": "\t", "\u200b": ""}
RECIPES = {
    "gpt2": lambda: byte_level(post_processor=processors.ByteLevel()),
    "roberta": lambda: byte_level(
        pre.ByteLevel(add_prefix_space=True),
        post_processor=processors.RobertaProcessing(("</s>", 3), ("<s>", 2)),
    ),
    "smollm2": lambda: byte_level(pre.Digits(True), pre.ByteLevel(add_prefix_space=False)),
    "llama3": lambda: split_by(
        LLAMA3,
        model=models.BPE(ignore_merges=True),
        post_processor=processors.Sequence([processors.ByteLevel(), template()]),
    ),
    "qwen2": lambda: split_by(QWEN2, normalizer=norm.NFC()),
    "cased_words": lambda: split_by(CASED),
    "llama2": lambda: sentence_piece(
        normalizer=norm.Sequence([norm.Prepend("▁"), norm.Replace(" ", "▁")])
    ),
    "mistral": lambda: sentence_piece(
        pre_tokenizer=pre.Metaspace(prepend_scheme="first", split=False)
    ),
    "word_ends": lambda: trained(
        models.BPE(unk_token="<unk>", end_of_word_suffix="</w>", continuing_subword_prefix="##"),
        trainers.BpeTrainer,
        {"end_of_word_suffix": "</w>", "continuing_subword_prefix": "##"},
        normalizer=norm.Sequence([norm.NFKD(), norm.StripAccents(), norm.Lowercase()]),
        pre_tokenizer=pre.Whitespace(),
        decoder=decoders.BPEDecoder(),
    ),
    "bert_uncased": lambda: word_piece(lowercase=True),
    "bert_cased": lambda: word_piece(lowercase=False),
    "t5": lambda: unigram(
        norm.Sequence([precompiled(REPLACEMENTS), norm.Replace(Regex(" {2,}"), " ")]), "always"
    ),
    "unigram_bytes": lambda: with_byte_fallback(
        unigram(norm.Sequence([norm.Strip(), norm.NFKC()]), "never")
    ),
    "whole_words": lambda: trained(
        models.WordLevel(unk_token="<unk>"),
        trainers.WordLevelTrainer,
        pre_tokenizer=pre.Sequence([pre.CharDelimiterSplit(" "), pre.Punctuation()]),
    ),
}


@functools.cache
def file_of(family):
    tokenizer = RECIPES[family]()
    tokenizer.add_tokens(ADDED)
    return tokenizer.to_str()


def revealing(**steps):
    """Its ids spell the bytes of each word, and then a null."""
    vocabulary = {token: i for i, token in enumerate(BYTE_TOKENS)}
    tokenizer = Tokenizer(models.BPE(vocabulary, [], byte_fallback=True, end_of_word_suffix="\0"))
    for name, step in steps.items():
        setattr(tokenizer, name, step)
    return tokenizer
