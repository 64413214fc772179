workspace(name = "rules_proctor")

load("//rules:repositories.bzl", "proctor_repositories")

proctor_repositories()
