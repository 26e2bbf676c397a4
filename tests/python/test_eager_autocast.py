"""Under autocast, a composite's parts are cast exactly where PyTorch's are."""

import pytest
import rushlight
import torch

aten = torch.ops.aten
CALLS = {
    "addmv": lambda ops, m: ops.addmv(m[0], m, m[1]),
    "addr": lambda ops, m: ops.addr(m, m[0], m[1]),
    "bilinear": lambda ops, m: ops.bilinear(m, m, m.expand(4, 4, 4)),
    "chain_matmul": lambda ops, m: ops.chain_matmul([m, m, m]),
    "corrcoef": lambda ops, m: ops.corrcoef(m),
    "cosine_similarity": lambda ops, m: ops.cosine_similarity(m, m),
    "cov": lambda ops, m: ops.cov(m),
    "dot": lambda ops, m: ops.dot(m[0], m[1]),
    "einsum": lambda ops, m: ops.einsum("ij,jk->ik", [m, m]),
    "gru_cell": lambda ops, m: ops.gru_cell(m, m, m.repeat(3, 1), m.repeat(3, 1)),
    "gru_cell_after_a_product": lambda ops, m: ops.gru_cell(
        ops.mm(m, m), m, m.repeat(3, 1), m.repeat(3, 1)
    ),
    "hstack": lambda ops, m: ops.hstack([m, m.bfloat16()]),
    "inner": lambda ops, m: ops.inner(m, m),
    "kron": lambda ops, m: ops.kron(m, m),
    "layer_norm": lambda ops, m: ops.layer_norm(m.bfloat16(), [4], m[0], m[1]),
    "linalg_matmul": lambda ops, m: ops.linalg_matmul(m, m),
    "linalg_matrix_exp": lambda ops, m: ops.linalg_matrix_exp(m),
    "linalg_matrix_power": lambda ops, m: ops.linalg_matrix_power(m, 3),
    "linalg_multi_dot": lambda ops, m: ops.linalg_multi_dot([m, m, m]),
    "lstm_cell": lambda ops, m: ops.lstm_cell(m, [m, m], m.repeat(4, 1), m.repeat(4, 1))[0],
    "mv": lambda ops, m: ops.mv(m, m[0]),
    "outer": lambda ops, m: ops.outer(m[0], m[1]),
    "pad": lambda ops, m: ops.pad(m.bfloat16(), [1, 1], "reflect"),
    "tensordot": lambda ops, m: ops.tensordot(m, m, [1], [0]),
}


@pytest.mark.filterwarnings("ignore:.*chain_matmul")
@pytest.mark.parametrize("name", CALLS)
def test_the_result_has_pytorchs_dtype_and_precision(name):
    matrix = torch.randn(4, 4, generator=torch.Generator().manual_seed(0))
    with torch.autocast("cpu"):
        expected = CALLS[name](aten, matrix)
    with rushlight.autocast("cpu"):
        result = CALLS[name](rushlight.ops.aten, rushlight.from_dlpack(matrix))
    # Half types round in another order here, and a float32 result of theirs is no finer.
    is_rounded = expected.dtype != torch.float32 or not expected.equal(CALLS[name](aten, matrix))
    tolerance = {"rtol": 0, "atol": 2**-6 * expected.abs().max().item()} if is_rounded else {}
    torch.testing.assert_close(torch.from_dlpack(result), expected, **tolerance)
