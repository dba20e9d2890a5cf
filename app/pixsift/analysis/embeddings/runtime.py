"""Opening a graph in ONNX Runtime: on the GPU with its GPU build, and else on one core."""

import os
import sys
from contextlib import redirect_stdout
from typing import Any

CPU, GPU = "CPUExecutionProvider", "CUDAExecutionProvider"
# By default the GPU multiplies at 10 bits, which would move images across a cut, and picks its
# kernels by a race, which two workers can decide differently.
GPU_OPTIONS = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}


def open_session(graph: str | bytes) -> Any:
    # Read when the library loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Workers are the parallelism.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Fatal messages only: errors arrive as exceptions.
    options.log_severity_level = 4
    if GPU not in onnxruntime.get_available_providers():
        return onnxruntime.InferenceSession(graph, options, providers=[CPU])
    # It prints why it falls back to the CPU, and standard output is for results.
    with redirect_stdout(sys.stderr):
        # CUDA's libraries are not on the loader's path when pip has installed them.
        onnxruntime.preload_dlls()
        return onnxruntime.InferenceSession(graph, options, providers=[(GPU, GPU_OPTIONS), CPU])
