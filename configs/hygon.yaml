title: Hygon
vendor: hygon
