"""Writes the C++ API and the dispatch glue from the operator tables in src/ops."""
