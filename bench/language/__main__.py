"""Times language models beside llama.cpp, each in its own process, and checks what they say."""

import argparse
import math
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch.nn import functional
from transformers import AutoModelForCausalLM, AutoTokenizer

from bench.language import llama_cpp
from bench.report import BUILD, Table, print_setting
from examples.generate_text.export import export_decoder
from tools.zoo.pretrained import CACHE, written_whole

MODELS = {"gpt2": "openai-community/gpt2", "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct"}
# Rushlight's precisions, and llama.cpp's like them.
PRECISIONS = {"fp32": "F32", "int8": "Q8_0", "int4": "Q4_0"}
POSITIONS = 1024
TEXT = Path("/usr/share/common-licenses/GPL-3")
OUR_DECODER = BUILD / "bin" / "rushlight_decoder"
# OpenMP's threads spin for 200 ms after their work, which would slow the next side.
PAUSE_SECONDS = 0.25


@dataclass
class Side:
    """A decoder's process, and its fastest turns so far."""

    process: subprocess.Popen[str]
    prompt_seconds: float = math.inf
    step_seconds: float = math.inf
    tokens: list[int] = field(default_factory=list)

    def ask(self, *request: object) -> list[float]:
        assert self.process.stdin and self.process.stdout
        print(*request, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            raise SystemExit(f"{self.process.args!s} failed")
        return list(map(float, answer.split()))

    def take_turn(self, prompt: Sequence[int], count: int) -> None:
        time.sleep(PAUSE_SECONDS)
        prompt_seconds, step_seconds, *tokens = self.ask("generate", count, *prompt)
        self.prompt_seconds = min(self.prompt_seconds, prompt_seconds)
        self.step_seconds = min(self.step_seconds, step_seconds)
        self.tokens = list(map(int, tokens))


@contextmanager
def started(*command: object) -> Iterator[Side]:
    pipe = subprocess.PIPE
    with subprocess.Popen(list(map(str, command)), stdin=pipe, stdout=pipe, text=True) as process:
        yield Side(process)


class Subject:
    """A model, and what PyTorch makes of it in float32."""

    def __init__(self, name: str, options: argparse.Namespace) -> None:
        self.name = name
        self.model = AutoModelForCausalLM.from_pretrained(MODELS[name], dtype=torch.float32)
        text = " ".join(TEXT.read_text().split())
        tokens = AutoTokenizer.from_pretrained(MODELS[name])(text).input_ids
        self.prompt, self.scored = tokens[: options.prompt], tokens[: options.score]
        self.archive = CACHE / f"{name}-decoder.pt2"
        if not self.archive.exists():
            with written_whole(self.archive) as partial:
                torch.export.save(export_decoder(self.model, POSITIONS), partial)
        self.loss = self.loss_of(self.scored) if self.scored else math.nan

    @torch.no_grad()
    def logits_of(self, tokens: Sequence[int], last: int) -> torch.Tensor:
        output = self.model(torch.tensor([tokens]), use_cache=False, logits_to_keep=last)
        logits: torch.Tensor = output.logits[0]
        return logits

    def loss_of(self, tokens: Sequence[int]) -> float:
        logits = self.logits_of(tokens[:-1], len(tokens) - 1)
        return functional.cross_entropy(logits, torch.tensor(tokens[1:])).item()

    def count_greedy(self, tokens: list[int]) -> int:
        """How many of these PyTorch would have chosen too, given those before."""
        choices = self.logits_of(self.prompt + tokens[:-1], len(tokens)).argmax(1)
        return int((choices == torch.tensor(tokens)).sum())

    def matrix_bytes(self) -> int:
        """What a step reads of the weights in float32. It only looks up a row of an embedding."""
        embeddings = [m for m in self.model.modules() if isinstance(m, torch.nn.Embedding)]
        unread = {m.weight for m in embeddings} - {self.model.get_output_embeddings().weight}
        return sum(weight.nbytes for weight in set(self.model.parameters()) - unread)


def compare(
    subject: Subject, precision: str, threads: int, peer: Path, options: argparse.Namespace
) -> Iterator[list[str]]:
    """Yields a row for Rushlight, and one for llama.cpp at the best of its settings."""
    gguf = llama_cpp.model_file(subject.model, subject.name, PRECISIONS[precision])
    commands = [[OUR_DECODER, threads, subject.archive, precision]]
    commands += [[peer, threads, gguf, POSITIONS, kind] for kind in ("flash", "plain", "blas")]
    with ExitStack() as stack:
        ours, *theirs = sides = [stack.enter_context(started(*command)) for command in commands]
        for side in sides:
            side.ask("generate", 2, subject.prompt[0])
        bandwidth = 0.0
        for _ in range(options.rounds):
            for side in sides:
                side.take_turn(subject.prompt, options.tokens)
            if precision == "fp32":
                time.sleep(PAUSE_SECONDS)
                measured = float(subprocess.check_output([OUR_DECODER, str(threads)]))
                bandwidth = max(bandwidth, measured)

        best = min(theirs, key=lambda side: side.step_seconds)
        best.prompt_seconds = min(side.prompt_seconds for side in theirs)
        names = [f"Rushlight {precision}", f"llama.cpp {PRECISIONS[precision]}"]
        for name, side in zip(names, [ours, best], strict=True):
            agreed = subject.count_greedy(side.tokens)
            share = change = ""
            if precision == "fp32":
                if side is ours and agreed != options.tokens:
                    raise SystemExit(f"{subject.name}: only {agreed} tokens are PyTorch's")
                rate = subject.matrix_bytes() / side.step_seconds
                share = f"{rate / bandwidth:.0%} of {bandwidth / 1e9:.1f}"
            elif subject.scored and threads == options.threads[-1]:
                change = f"{math.expm1(side.ask('score', *subject.scored)[0] - subject.loss):+.1%}"
            speeds = [options.prompt / side.prompt_seconds, 1 / side.step_seconds]
            speed_cells = [f"{speeds[0]:.0f}", f"{speeds[1]:.1f}"]
            yield [name, str(threads), *speed_cells, share, f"{agreed}/{options.tokens}", change]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.language", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--precisions", nargs="+", choices=PRECISIONS, default=list(PRECISIONS))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--prompt", type=int, default=128, help="tokens in the prompt")
    parser.add_argument("--tokens", type=int, default=64, help="tokens to generate")
    parser.add_argument("--score", type=int, default=POSITIONS, help="tokens for perplexity, or 0")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each side takes")
    options = parser.parse_args()
    if not (options.prompt >= 1 and 2 <= options.tokens <= POSITIONS - options.prompt):
        parser.error(f"a prompt and at least 2 more tokens must fit in {POSITIONS} positions")
    if options.score != 0 and not 2 <= options.score <= POSITIONS:
        parser.error(f"--score must be 0, or from 2 to {POSITIONS}")
    if min(options.rounds, *options.threads) < 1:
        parser.error("--rounds and --threads must be at least 1")
    return options


def main() -> None:
    options = parse_options()
    print_setting("torch", "transformers")
    headings = ["threads", "prompt (tokens/s)", "decoding (tokens/s)", "share of GB/s"]
    headings += ["PyTorch's tokens", "perplexity"]
    with tempfile.TemporaryDirectory() as folder:
        peer = llama_cpp.build_decoder(Path(folder))
        print(llama_cpp.PACKAGE, subprocess.check_output([peer], text=True).strip())
        for name in options.models:
            subject = Subject(name, options)
            perplexity = f", perplexity {math.exp(subject.loss):.2f}" if subject.scored else ""
            print(f"\n{MODELS[name]}{perplexity}\n")
            table = Table(["engine", *headings])
            for precision in options.precisions:
                for threads in options.threads:
                    for row in compare(subject, precision, threads, peer, options):
                        table.row(*row)


if __name__ == "__main__":
    main()
