"""Asks our tokenizer, by way of tokenize.cpp, and compares it with the tokenizers package."""

import json
import subprocess

import harness


class RefusedError(Exception):
    pass


def in_hexadecimal(texts):
    return [(text if isinstance(text, bytes) else text.encode()).hex() for text in texts]


class Driver:
    def __init__(self, folder):
        self.folder = folder
        program = harness.CLI.parent / "tokenize"
        self.process = subprocess.Popen(
            [program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def ask(self, **request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        if isinstance(answer, str):
            raise RefusedError(answer)
        return answer

    def load(self, content):
        """Returns the size of the vocabulary."""
        path = self.folder / "tokenizer.json"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.ask(load=str(path))

    def encode(self, texts, **options):
        return self.ask(encode=in_hexadecimal(texts), options=options)

    def encode_batch(self, firsts, seconds=None, **options):
        seconds = None if seconds is None else in_hexadecimal(seconds)
        return self.ask(firsts=in_hexadecimal(firsts), seconds=seconds, options=options)

    def decode(self, rows, skip_special_tokens=True):
        """For each row, its whole text and then a stream's pieces, which must be valid UTF-8."""
        answer = self.ask(decode=rows, skip_special_tokens=skip_special_tokens)
        return [[bytes.fromhex(text).decode() for text in texts] for texts in answer]

    def assert_encodes_like(self, reference, texts):
        for text, ids in zip(texts, self.encode(texts), strict=True):
            readable = text.decode(errors="replace") if isinstance(text, bytes) else text
            expected = reference.encode(readable).ids
            if ids != expected:
                same = [a == b for a, b in zip(ids, expected, strict=False)]
                near = slice(max(0, [*same, False].index(False) - 5), None)
                assert ids[near][:20] == expected[near][:20], ascii(text[:500])

    def assert_decodes_like(self, reference, rows):
        for skips in (True, False):
            for ids, (whole, *pieces) in zip(rows, self.decode(rows, skips), strict=True):
                assert whole == reference.decode(ids, skip_special_tokens=skips), ids
                assert "".join(pieces) == whole, ids
