"""The rules. docs/rules.md describes them."""

load("//rules/private:benchmark_test.bzl", _benchmark_test = "benchmark_test")
load("//rules/private:command_test.bzl", _command_test = "command_test")
load("//rules/private:ctest_test.bzl", _ctest_test = "ctest_test")
load("//rules/private:gtest_test.bzl", _gtest_test = "gtest_test")
load("//rules/private:kernel_manifest_test.bzl", _kernel_manifest_test = "kernel_manifest_test")
load("//rules/private:numerics_test.bzl", _numerics_test = "numerics_test")
load("//rules/private:python_tests.bzl", _pytest_test = "pytest_test", _pytest_tests = "pytest_tests", _unittest_test = "unittest_test", _unittest_tests = "unittest_tests")
load("//rules/private:step_defaults.bzl", _step_defaults = "step_defaults")

benchmark_test = _benchmark_test
command_test = _command_test
ctest_test = _ctest_test
gtest_test = _gtest_test
kernel_manifest_test = _kernel_manifest_test
numerics_test = _numerics_test
pytest_test = _pytest_test
pytest_tests = _pytest_tests
step_defaults = _step_defaults
unittest_test = _unittest_test
unittest_tests = _unittest_tests
