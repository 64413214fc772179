title: CPU
vendor: none
