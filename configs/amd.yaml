title: AMD
vendor: amd
