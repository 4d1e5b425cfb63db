"""Parameter tables -> ONNX graphs -> a bundle."""
