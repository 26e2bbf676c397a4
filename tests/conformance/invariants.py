"""Canonical forms of results that are not unique, such as the signs of eigenvectors."""

# By operator name: function(results, arguments by name) -> the tensors to compare in their place.
CANONICAL_FORMS = {}
