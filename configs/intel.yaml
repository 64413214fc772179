title: Intel
vendor: intel
