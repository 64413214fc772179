"""Set-up for a WORKSPACE file."""

load("//rules/private:cuda_toolkit.bzl", "cuda_toolkit")
load("//rules/private:defaults.bzl", "defaults", "mask_values")
load("//rules/private:host_repositories.bzl", "host_repositories")
load("//rules/private:shell_parser.bzl", "shell_parser")
load("//rules/private:system_libraries.bzl", "system_libraries")

# buildifier: disable=unnamed-macro
def proctor_repositories():
    """Declares the repositories that rules_proctor needs. None of them uses the network."""
    defaults(name = "proctor_defaults")
    mask_values(name = "proctor_masks")
    cuda_toolkit(name = "proctor_cuda")
    host_repositories()
    shell_parser(name = "proctor_shfmt")
    system_libraries(name = "proctor_system")
