"""The examples that read and write text give what transformers gives."""

import subprocess
import sys

import pytest
import torch
import transformers
from tokenizers import Tokenizer

import families
import harness
from examples.embed_sentences.export import export_encoder
from examples.generate_text.export import export_decoder

POSITIONS = 24
PROMPT = "the quick brown fox"
GREEDY = ["--temperature", 0, "--repetition-penalty", 1]
TINY = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}


def run(name, *arguments, status=0):
    command = [harness.CLI.parent / name, *map(str, arguments)]
    process = subprocess.run(command, capture_output=True)
    assert process.returncode == status, process.stderr
    return process.stdout.decode(), process.stderr.decode()


def saved(folder, program, family):
    torch.export.save(program, folder / "model.pt2")
    (folder / "tokenizer.json").write_text(families.file_of(family), encoding="utf-8")
    return folder


def tokenizer_of(family):
    return Tokenizer.from_str(families.file_of(family))


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    """It can only choose among the plain ASCII tokens, and the end of the text."""
    torch.manual_seed(0)
    tokenizer = tokenizer_of("gpt2")
    size = tokenizer.get_vocab_size()
    config = transformers.LlamaConfig(
        vocab_size=size, num_attention_heads=2, initializer_range=0.5, eos_token_id=3, **TINY
    )
    model = transformers.LlamaForCausalLM(config).eval()
    model.lm_head.bias = torch.nn.Parameter(torch.zeros(size), requires_grad=False)
    for i in range(size):
        text = tokenizer.decode([i])
        model.lm_head.bias[i] = 0 if text and text.isascii() and text.isprintable() else -100
    program = export_decoder(model, POSITIONS)
    return model, program, saved(tmp_path_factory.mktemp("llama"), program, "gpt2")


def test_greedy_text_is_pytorchs_until_the_cache_is_full(llama):
    model, _, folder = llama
    ids = tokenizer_of("gpt2").encode(PROMPT).ids
    while len(ids) <= POSITIONS:
        ids.append(model(torch.tensor([ids]), use_cache=False).logits[0, -1].argmax().item())
    text, summary = run("generate_text", folder, PROMPT, *GREEDY)
    assert text == tokenizer_of("gpt2").decode(ids) + "\n"
    assert "the cache is full" in summary


def test_a_seed_repeats_a_text(llama):
    first, again, other = (
        run("generate_text", llama[2], PROMPT, "--seed", seed, "--tokens", 9)[0]
        for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize(("token", "shown"), [("</s>", ""), ("ě", "\ufffd" * 3)])
def test_a_special_token_ends_the_text_and_an_escape_is_not_printed(llama, tmp_path, token, shown):
    _, program, _ = llama
    bias = next(value for name, value in program.state_dict.items() if "lm_head.bias" in name)
    favourite = tokenizer_of("gpt2").token_to_id(token)
    bias[favourite] += 1000
    saved(tmp_path, program, "gpt2")
    bias[favourite] -= 1000
    text, _ = run("generate_text", tmp_path, "a\x9b\u202e\ré", "--tokens", 3)
    assert text == f"a\ufffd\ufffd\ufffdé{shown}\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([""], "has 0 tokens"),
        (["a b " * 50], f"takes 1 to {POSITIONS}"),
        (["a", "--chat"], "<|im_start|>"),
        (["a", "--top-p", "most"], "--top-p needs a number"),
        (["a", "--precision", "int3"], "int8 or int4"),
    ],
)
def test_a_wrong_request_is_refused(llama, arguments, words):
    assert words in run("generate_text", llama[2], *arguments, status=1)[1]


def table_of(report, count):
    rows = report.splitlines()[1:]
    return torch.tensor([[float(word) for word in row.split()[1 : count + 1]] for row in rows])


def test_the_similarities_are_pytorchs(tmp_path):
    tokenizer = tokenizer_of("bert_uncased")
    config = transformers.BertConfig(
        vocab_size=tokenizer.get_vocab_size(), num_attention_heads=2, initializer_range=0.5, **TINY
    )
    model = transformers.BertModel(config).eval()
    sentences = ["The quick fox", "dogs", "café " * 20]
    tokenizer.enable_truncation(12)
    ids = [torch.tensor([tokenizer.encode(sentence).ids]) for sentence in sentences]
    means = torch.cat([model(each).last_hidden_state.mean(1) for each in ids])
    expected = torch.cosine_similarity(means[None], means[:, None], dim=2)

    folder = saved(tmp_path, export_encoder(model, 12), "bert_uncased")
    report, notes = run("embed_sentences", folder, *sentences)
    torch.testing.assert_close(table_of(report, 3), expected, rtol=0, atol=0.0051)
    assert notes == "sentence 3 is cut to 12 tokens\n"


def export_published(name, folder):
    script = harness.ROOT / "examples" / name / "export.py"
    subprocess.run([sys.executable, script, folder], check=True)


@pytest.mark.full
def test_smollm2_answers_a_question(tmp_path):
    export_published("generate_text", tmp_path)
    question = "What is the capital of France?"
    answer, summary = run("generate_text", tmp_path, question, "--chat", *GREEDY)
    assert "Paris" in answer
    assert "end of text" in summary


@pytest.mark.full
def test_minilm_pairs_the_sentences_that_mean_the_same(tmp_path):
    export_published("embed_sentences", tmp_path)
    sentences = ["A cat naps in the sun.", "The kitten is asleep.", "Shares fell sharply."]
    table = table_of(run("embed_sentences", tmp_path, *sentences)[0], 3)
    assert table[0, 1] > table[0, 2] + 0.3
