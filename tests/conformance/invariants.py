"""Canonical forms of results that are not unique, such as the signs of eigenvectors.

Each form keeps what is unique, and replaces the rest by the equations that define it: the product
of the factors, and their orthogonality. A product is taken in double precision and divided by the
matrix's norm, because the error of a sound factorisation is relative to that.
"""

import torch


def _wide(tensor):
    return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64)


def _relative(product, matrices):
    norms = torch.linalg.matrix_norm(_wide(matrices), keepdim=True)
    return product / norms.where(norms > 0, 1)


def _gram(vectors):
    return (_wide(vectors).mH @ _wide(vectors)).to(vectors.dtype)


def _matrices(arguments):
    return next(iter(arguments.values()))


def _singular_triplets(u, values, vh, arguments):
    if not arguments.get("compute_uv", True):
        return [u, values, vh]
    count = values.shape[-1]
    product = (_wide(u)[..., :count] * values.unsqueeze(-2)) @ _wide(vh)[..., :count, :]
    return [values, _relative(product, _matrices(arguments)).to(u.dtype), _gram(u), _gram(vh.mH)]


def _svd(results, arguments):
    return _singular_triplets(*results, arguments)


def _svd_with_v(results, arguments):
    u, values, v = results
    return _singular_triplets(u, values, v.mH.resolve_conj(), arguments)


def _eigh(results, arguments):
    values, vectors = results
    if not arguments.get("compute_v", True):
        return results
    product = (_wide(vectors) * values.unsqueeze(-2)) @ _wide(vectors).mH
    return [values, _relative(product, _matrices(arguments)).to(vectors.dtype), _gram(vectors)]


def _eigvals(results, arguments):
    """Ordered along a slanted line, on which neither a conjugate pair nor two reals tie."""
    values = results[0]
    return [values.gather(-1, (values.real + 0.618 * values.imag).argsort())]


def _eig(results, arguments):
    values, vectors = results
    matrices = _matrices(arguments).to(torch.complex128)
    residual = matrices @ _wide(vectors) - _wide(vectors) * values.unsqueeze(-2)
    lengths = torch.linalg.vector_norm(vectors, dim=-2)
    return [*_eigvals(results, arguments), _relative(residual, matrices).to(values.dtype), lengths]


def _kthvalue(results, arguments):
    """Which of several equal elements the index names is free."""
    values, indices = results
    source, dim = arguments["self"], arguments["dim"]
    index = indices if indices.dim() == source.dim() else indices.unsqueeze(dim)
    return [values, source.gather(dim, index)]


def _solution(results, arguments):
    """Which of two pivots of one size is taken is free, so the factors are multiplied back."""
    solution, factors, pivots, info = results
    permutation, lower, upper = torch.lu_unpack(factors, pivots)
    product = _wide(permutation) @ _wide(lower) @ _wide(upper)
    return [solution, _relative(product, arguments["A"]).to(factors.dtype), info]


def _ctc_loss(results, arguments):
    """PyTorch leaves the forward variables unset past the end of a sequence or its target."""
    losses, alpha = results
    steps, labels = (torch.as_tensor(arguments[f"{each}_lengths"]) for each in ("input", "target"))
    is_set = torch.arange(alpha.size(1))[:, None] < steps.view(-1, 1, 1)
    is_set = is_set & (torch.arange(alpha.size(2)) <= 2 * labels.view(-1, 1, 1))
    return [losses, alpha.where(is_set, 0)]


# By operator name: function(results, arguments by name) -> the tensors to compare in their place.
CANONICAL_FORMS = {
    "_ctc_loss": _ctc_loss,
    "_linalg_eigh": _eigh,
    "_linalg_eigvals": _eigvals,
    "_linalg_solve_ex": _solution,
    "_linalg_svd": _svd,
    "kthvalue": _kthvalue,
    "linalg_eig": _eig,
    "linalg_eigh": _eigh,
    "linalg_eigvals": _eigvals,
    "linalg_svd": _svd,
    "svd": _svd_with_v,
}
