title: Cambricon
vendor: cambricon
