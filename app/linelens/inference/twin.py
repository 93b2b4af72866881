"""A graph may carry a twin in 8-bit integers among its metadata, for CPUs. Other programs see only the float one."""

import base64

import onnxruntime

from linelens.inference.device import CPU

TWIN_KEY = "linelens.eight_bit_twin"


def twin_of(graph: bytes) -> bytes | None:
    if TWIN_KEY.encode() not in graph:
        return None
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options, providers=[CPU])
    return base64.b64decode(session.get_modelmeta().custom_metadata_map[TWIN_KEY])
