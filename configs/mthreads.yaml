title: Moore Threads
vendor: mthreads
