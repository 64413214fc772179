title: Kunlunxin
vendor: kunlunxin
