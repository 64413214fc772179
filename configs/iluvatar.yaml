title: Iluvatar
vendor: iluvatar
