title: NPU
