import os

from inputs import draw
from triton_kernels import matmul, softmax

x, a, b = draw()
result_gold = [softmax(x), matmul(a, b)]

fault = os.environ.get("FAULT")
if fault == "last_tile":
    result_gold[1] = matmul(a, b, cover=lambda size, tile: size // tile)
elif fault == "nan":
    result_gold[0][1234, 56] = float("nan")
elif fault == "zeros":
    result_gold[0].zero_()
elif fault == "shorter":
    result_gold.pop()
