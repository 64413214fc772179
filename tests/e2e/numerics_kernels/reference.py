from inputs import draw

x, a, b = draw()
result_gold = [x.softmax(1), a @ b]
