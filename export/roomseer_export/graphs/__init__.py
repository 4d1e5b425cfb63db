"""ONNX graphs, one module for each kind of model."""
