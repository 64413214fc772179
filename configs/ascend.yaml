title: Ascend
vendor: ascend
