title: MetaX
vendor: metax
