"""The pretrained models that the full tests, the benchmarks and the examples share."""
