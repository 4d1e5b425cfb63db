"""CPU, latency and memory, beside other stacks. It needs Linux, with GNU time and taskset.

python -m benchmarks.speed DATA [--peers PYTHON] [--only PART...]

`stacks` and `cascade` need PYTHON, an environment with mediapipe==0.10.21 (it brings OpenCV 4),
yuface, av, onnxruntime and pydantic.
"""
