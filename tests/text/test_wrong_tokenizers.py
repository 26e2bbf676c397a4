"""What the tokenizer cannot read or do exactly, it refuses by name."""

import json
import random
import re
from contextlib import suppress

import pytest

import families
from driver import RefusedError
from texts import random_rows, random_texts


def edited(family="gpt2", **parts):
    file = json.loads(families.file_of(family))
    model = file["model"] | parts.pop("model", {})
    return json.dumps(file | parts | {"model": model})


def split(pattern):
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}


def refused(words):
    return pytest.raises(RefusedError, match=re.escape(words))


BERT_PROCESSING = {"type": "BertProcessing", "cls": ["a", 1], "sep": ["b", 2]}
FUSED = {"type": "Sequence", "decoders": [{"type": "Fuse"}, {"type": "ByteFallback"}]}


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"normalizer": {"type": "Nmt"}}, 'normalizer "Nmt" is not implemented'),
        ({"normalizer": {"type": "\x1b[2J"}}, r'normalizer "\x1b[2J"'),
        ({"normalizer": {"type": "Precompiled", "precompiled_charsmap": "/////w=="}}, "damaged"),
        ({"pre_tokenizer": {"type": "UnicodeScripts"}}, 'pre-tokenizer "UnicodeScripts"'),
        ({"decoder": {"type": "CTC"}}, 'decoder "CTC"'),
        ({"decoder": FUSED}, '"ByteFallback" is not implemented after "Fuse"'),
        ({"post_processor": {"type": "Sequence", "processors": [BERT_PROCESSING] * 2}}, "second"),
        ({"family": "mistral", "normalizer": {"type": "NFC"}}, 'prepend_scheme "first"'),
        ({"model": {"dropout": 0.1}}, 'setting "dropout"'),
        ({"model": {"type": "Char"}}, 'model "Char"'),
        ({"model": {"merges": ["a b c"]}}, "merge 0 is not a pair"),
        ({"model": {"merges": [["~", "^"]]}}, 'merge 0 needs "~^"'),
        ({"model": {"vocab": {"a": -1}}}, '"a" has -1'),
        ({"version": "2.0"}, 'version "2.0"'),
    ],
)
def test_a_step_is_refused_by_name(driver, parts, words):
    with refused(words):
        driver.load(edited(**parts))


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("(a+)+b", "a group that repeats"),
        ("a*", "a match of no characters"),
        ("a+?", "lazy"),
        (r"\w+", r'the escape "\w"'),
        (r"\p{Han}", 'property "Han"'),
        ("(?<=a)b", '"(?<='),
        ("^a", '"^" at byte 0'),
        ("[a-z&&[^b]]", "an intersection"),
        ("[[:alpha:]]", "a class that starts with"),
        ("(?i:é)", "more than ASCII"),
        ("(?i:ss)", '"ss" inside'),
        ("[a", "unfinished"),
        ("(" * 100, "nest too deeply"),
    ],
)
def test_a_pattern_outside_the_subset_is_refused(driver, pattern, words):
    with refused(words):
        driver.load(edited(pre_tokenizer=split(pattern)))


def test_a_pattern_that_backtracks_without_end_is_stopped(driver):
    driver.load(edited(pre_tokenizer=split("a*" * 20 + "b")))
    with refused("backtracks too much"):
        driver.encode(["a" * 200])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "not valid JSON"),
        (b'{"model": {"vocab"', "not valid JSON"),
        (b'{"model": 7, "the": 8}', "not a tokenizer.json"),
        (b'{"tokenizer_class": "GPT2Tokenizer"}', "not a tokenizer.json"),
        (b"[PAD]\n[UNK]\n", "not a tokenizer.json"),
        (b"\n\x0e\n\x05<unk>\x15\x00", "not a tokenizer.json"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("{}".encode("utf-16"), "UTF-16"),
    ],
)
def test_another_file_gets_advice(driver, content, words):
    with pytest.raises(RefusedError, match=rf"tokenizer\.json: .*{words}"):
        driver.load(content)


def test_a_file_saved_on_windows_reads_alike(driver):
    driver.load(families.file_of("gpt2"))
    expected = driver.encode(random_texts(5))
    indented = json.dumps(json.loads(families.file_of("gpt2")), indent=2)
    driver.load("\ufeff" + indented.replace("\n", "\r\n"))
    assert driver.encode(random_texts(5)) == expected


def test_wrong_options_are_refused(driver):
    driver.load(families.file_of("bert_cased"))
    with refused("special tokens alone take 2"):
        driver.encode(["a"], max_length=1)
    with refused("pad_to_multiple_of"):
        driver.encode_batch(["a"], pad_to_multiple_of=0)
    with refused("as many second texts"):
        driver.encode_batch(["a"], ["b", "c"])


def places_in(value):
    """The containers and keys of all values, but only the first few of a vocabulary."""
    keys = list(value) if isinstance(value, dict) else range(len(value))
    for key in keys if len(keys) < 20 else keys[:2]:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places_in(value[key])


@pytest.mark.parametrize("family", ["llama3", "llama2", "word_ends", "bert_cased", "t5"])
def test_a_wrong_value_anywhere_is_an_error_at_worst(driver, family):
    chance = random.Random(0)
    file = json.loads(families.file_of(family))
    for container, key in chance.sample(list(places_in(file)), 40):
        right = container[key]
        container[key] = chance.choice([None, "", "é ", 0, -1, 2**32 - 2, 1e300, True, [], {}])
        with suppress(RefusedError):
            driver.load(json.dumps(file))
            driver.encode(random_texts(3, families.ADDED_WORDS))
            driver.decode(random_rows(3, 700))
        container[key] = right
    assert driver.process.poll() is None
