title: NVIDIA
vendor: nvidia
