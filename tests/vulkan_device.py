"""Marks the tests that need a Vulkan device."""

import pytest

import harness

# Another process looks for it: this one must stay fit to fork.
needs_device = pytest.mark.skipif(
    "vulkan:0" not in harness.rushlight("devices").stdout, reason="There is no Vulkan device."
)
