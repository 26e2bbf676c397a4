"""Chooses the device before the cases are listed, since they depend on it."""

import argparse
import importlib
import sys

import devices

parser = argparse.ArgumentParser(add_help=False)
parser.add_argument("--device")
if (device := parser.parse_known_args()[0].device) in devices.DEVICES:
    devices.choose(device)
sys.exit(importlib.import_module(".command_line", __package__).main())
