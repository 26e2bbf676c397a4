"""The tokenizer gives the ids and the texts of the tokenizers package."""

import itertools
import json
import random

import pytest
from huggingface_hub import hf_hub_download
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Regex, Tokenizer, models
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

import families
from driver import RefusedError
from texts import INVALID, WORDS, damaged_texts, every_character, random_rows, random_texts

PUBLISHED = [
    "openai-community/gpt2",
    "FacebookAI/roberta-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "openai/whisper-tiny",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-multilingual-cased",
    "sentence-transformers/all-MiniLM-L6-v2",
    "google-t5/t5-small",
    "FacebookAI/xlm-roberta-base",
]
BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
FRAGMENTS = [*INVALID, *map(str.encode, WORDS)]
TRUNCATIONS = ["longest_first", "only_first", "only_second"]


def load(driver, content):
    reference = Tokenizer.from_str(content)
    reference.no_padding()
    reference.no_truncation()
    assert driver.load(content) == reference.get_vocab_size()
    return reference


def assert_agrees(driver, content, count):
    reference = load(driver, content)
    added = [token.content for token in reference.get_added_tokens_decoder().values()]
    texts = random_texts(count, [*added, *families.ADDED_WORDS])
    driver.assert_encodes_like(reference, texts + damaged_texts(count // 5))
    rows = driver.encode(texts[: count // 5]) + random_rows(count // 5, reference.get_vocab_size())
    driver.assert_decodes_like(reference, rows)

    reference.encode_special_tokens = True
    plain = driver.encode(texts[: count // 5], split_special_tokens=True, add_special_tokens=False)
    assert plain == [reference.encode(t, add_special_tokens=False).ids for t in texts[: count // 5]]


@pytest.mark.parametrize("family", families.RECIPES)
def test_a_family_agrees_on_random_text(driver, family):
    assert_agrees(driver, families.file_of(family), 300)


@pytest.mark.full
@pytest.mark.parametrize("name", PUBLISHED)
def test_a_published_tokenizer_agrees(driver, name):
    with open(hf_hub_download(name, "tokenizer.json"), encoding="utf-8") as file:
        assert_agrees(driver, file.read(), 2000)


def test_any_bytes_survive_a_round_trip_as_python_reads_them(driver):
    driver.load(families.file_of("gpt2"))

    @settings(max_examples=100, derandomize=True, deadline=None, database=None)
    @given(st.lists(st.binary(max_size=3) | st.sampled_from(FRAGMENTS)).map(b"".join))
    def round_trip(data):
        assert driver.decode(driver.encode([data]))[0][0] == data.decode(errors="replace")

    round_trip()


def test_a_stream_gives_each_character_as_soon_as_it_is_whole(driver):
    reference = load(driver, families.file_of("gpt2"))
    letters = pre.ByteLevel(add_prefix_space=False, use_regex=False).pre_tokenize_str("a😀é")[0][0]
    _, *pieces = driver.decode([[reference.token_to_id(letter) for letter in letters[:-1]]])[0]
    assert pieces == ["a", "", "", "", "😀", "", "\ufffd"]


@pytest.mark.parametrize("family", ["llama3", "cased_words", "llama2", "bert_uncased", "t5"])
def test_very_long_words_agree(driver, family):
    """In quadratic time, a million characters would take hours."""
    reference = load(driver, families.file_of(family))
    units = ["a", "A", " ", "\n ", "7", "-", "\u0301\u0323", "<|end|> "]
    driver.assert_encodes_like(reference, [unit * 500 for unit in units])
    assert driver.encode(["".join(unit * 100_000 for unit in units[:7])], max_length=4)


def test_unigram_breaks_ties_between_orders_alike(driver):
    chance = random.Random(0)
    scores = [(letter * n, -chance.uniform(8, 12)) for letter in "abcdefgh" for n in (1, 2, 3, 5)]
    reference = load(driver, Tokenizer(models.Unigram([("?", -9.0), *scores], 0)).to_str())
    driver.assert_encodes_like(reference, [token * n for token, _ in scores for n in range(20)])


def test_merges_read_alike_in_the_older_spelling(driver):
    file = json.loads(families.file_of("gpt2"))
    file["model"]["merges"] = [" ".join(pair) for pair in file["model"]["merges"]]
    del file["model"]["type"]
    assert_agrees(driver, json.dumps(file), 50)


def test_added_tokens_are_numbered_as_the_package_does(driver):
    file = json.loads(families.file_of("gpt2"))
    file["added_tokens"][-2]["id"] += 50
    assert_agrees(driver, json.dumps(file), 50)


@pytest.mark.parametrize(
    "pattern",
    [
        " ",
        Regex(r"\d{2}|[a-f[\p{P}é-ü]-]|\x1b\[|\u4f60.|\x{1F44D}"),
        Regex(r"'(?i:[sdmt]|ll|ve)|[^\s\p{L}]?+\p{L}++|\s+$"),
        Regex(r"(t|[^\S\n])(?=h|\D)(he)?|\P{L}{3,}"),
    ],
)
def test_splits_agree_in_every_behavior(driver, pattern):
    for behavior, inverts in itertools.product(BEHAVIORS, (False, True)):
        tokenizer = families.revealing(pre_tokenizer=pre.Split(pattern, behavior, inverts))
        driver.assert_encodes_like(load(driver, tokenizer.to_str()), random_texts(40))


STEPS = {
    "bert": {"normalizer": norm.BertNormalizer(), "pre_tokenizer": pre.BertPreTokenizer()},
    "cased_words": {"pre_tokenizer": pre.Split(Regex(families.CASED), "isolated")},
    "nfc": {"normalizer": norm.NFC(), "pre_tokenizer": pre.Whitespace()},
    "nfkc": {"normalizer": norm.NFKC(), "pre_tokenizer": pre.Digits()},
    "accents": {"normalizer": norm.Sequence([norm.Lowercase(), norm.StripAccents()])},
    "graphemes": {"normalizer": families.precompiled({"a": "b"})},
}


@pytest.mark.full
@pytest.mark.parametrize("name", STEPS)
def test_every_character_agrees(driver, name):
    """If a new release of the package fails this, run tools/unicode/probe.py."""
    reference = load(driver, families.revealing(**STEPS[name]).to_str())
    each = every_character()
    chunks = ["a".join(each[start : start + 100]) for start in range(0, len(each), 100)]
    driver.assert_encodes_like(reference, chunks)


@pytest.mark.parametrize("family", ["bert_cased", "roberta", "llama3", "gpt2"])
def test_batches_are_truncated_and_padded_alike(driver, family):
    reference = load(driver, families.file_of(family))
    texts = random_texts(12)

    @settings(max_examples=40, derandomize=True, deadline=None, database=None)
    @given(
        *[st.booleans()] * 4, st.integers(4, 60), st.sampled_from(TRUNCATIONS), st.integers(1, 8)
    )
    def compare(in_pairs, adds, cuts_left, pads_left, length, strategy, multiple):
        sides = ["right", "left"]
        reference.enable_truncation(length, strategy=strategy, direction=sides[cuts_left])
        reference.enable_padding(direction=sides[pads_left], pad_to_multiple_of=multiple, pad_id=9)
        options = {
            "add_special_tokens": adds,
            "max_length": length,
            "truncation": TRUNCATIONS.index(strategy),
            "truncate_left": cuts_left,
            "pad_left": pads_left,
            "pad_to_multiple_of": multiple,
            "pad_id": 9,
        }
        columns = (texts[:6], texts[6:]) if in_pairs else (texts,)
        try:
            inputs = list(zip(*columns, strict=True)) if in_pairs else texts
            rows = reference.encode_batch(inputs, add_special_tokens=adds)
        except Exception:
            with pytest.raises(RefusedError, match="may not be truncated"):
                driver.encode_batch(*columns, **options)
        else:
            names = ("ids", "attention_mask", "type_ids")
            expected = [[getattr(row, name) for row in rows] for name in names]
            assert driver.encode_batch(*columns, **options) == expected

    compare()


def test_the_files_padding_gives_its_id_but_no_length(driver):
    reference = Tokenizer.from_str(families.file_of("gpt2"))
    ids = reference.encode("a b c d").ids
    reference.enable_truncation(2)
    reference.enable_padding(length=50, pad_id=7)
    driver.load(reference.to_str())
    assert driver.encode_batch(["a b c d", ""])[0] == [ids, [7] * len(ids)]
    assert driver.encode_batch([]) == [[], [], []]
