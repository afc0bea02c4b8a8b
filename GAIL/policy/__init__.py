"""The policy as it acts: its file, its heads, its ONNX graph and its export."""
