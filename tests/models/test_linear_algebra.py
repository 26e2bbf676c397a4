"""Linear algebra inside exported models, whole and after `run_decompositions()`."""

import pytest
import rushlight
import torch
from torch import linalg, nn

from tools.zoo.matching import assert_outputs_match, flat_outputs


class Geometry(nn.Module):
    def forward(self, points):
        gram = points.mT @ points + torch.eye(4)
        return (
            linalg.inv(gram),
            linalg.solve(gram, points.mT),
            linalg.cholesky(gram),
            linalg.slogdet(gram).logabsdet,
            linalg.det(gram),
            linalg.eigvalsh(gram),
            linalg.svdvals(points),
            linalg.pinv(points),
            linalg.qr(points).R,
            linalg.cross(points[..., :3], points[..., 1:]),
            torch.cdist(points, points + 1, p=1),
            torch.pdist(points[0]),
            nn.functional.cosine_similarity(points, points.flip(1), dim=-1),
        )


class Inverse(nn.Module):
    def forward(self, matrix):
        return linalg.inv(matrix)


def load(module, example, decomposed, folder):
    program = torch.export.export(module, (example,))
    torch.export.save(program.run_decompositions() if decomposed else program, folder / "m.pt2")
    return rushlight.load_model(folder / "m.pt2")


@pytest.mark.full
@pytest.mark.parametrize("decomposed", [False, True])
def test_factorisations_run_in_a_model(decomposed, tmp_path):
    points = torch.randn(2, 6, 4)
    outputs = load(Geometry(), points, decomposed, tmp_path)(points)
    assert_outputs_match(flat_outputs(list(map(torch.from_dlpack, outputs))), Geometry()(points))


@pytest.mark.parametrize("decomposed", [False, pytest.param(True, marks=pytest.mark.full)])
def test_a_singular_input_is_an_error_in_a_planned_run(decomposed, tmp_path):
    model = load(Inverse(), torch.eye(3), decomposed, tmp_path)
    model(torch.eye(3))
    with pytest.raises(rushlight.LinAlgError, match="singular"):
        model(torch.ones(3, 3))
