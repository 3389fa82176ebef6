"""Presets, simulator scenarios and the bundled model."""

from pathlib import Path

FOLDER = Path(__file__).parent
