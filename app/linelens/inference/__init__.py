"""ONNX models: cards, devices, sessions and tiling."""
