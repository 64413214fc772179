<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="proctor" tests="6" failures="1" errors="0" time="0.750">                                              
<testsuite name="//qa:ops" tests="6" failures="1" errors="0" skipped="3" time="0.750" timestamp="2026-12-26T05:09:20.500337+00:00" hostname="vm">
<properties>
<property name="label" value="//qa:ops"/>
<property name="platform" value="metax"/>
<property name="category" value="numerics"/>
<property name="framework" value="pytest"/>
<property name="repeat" value="PLATFORM=metax bazel test //qa:ops"/>
<property name="repeat_filter" value="--test_filter="/>
<property name="device" value="0"/>
<property name="proctor_format" value="1"/>
</properties>
<testcase classname="qa.test_ops" name="test_add" time="0.000388" group="qa/test_ops.py::test_add"/>
<testcase classname="qa.test_ops" name="test_gemm" time="0.000453" group="qa/test_ops.py::test_gemm"><failure message="Failed: off by 3">off by 3</failure><rerunFailure type="" message="Failed: off by 3"><stackTrace>off by 3</stackTrace></rerunFailure></testcase>
<testcase classname="qa.test_ops" name="test_fp8" time="0.000" group="qa/test_ops.py::test_fp8"><skipped type="platform-skip" message="Platform MetaX: FP8 is not ported">pattern: qa/test_ops.py::test_fp8
reason: FP8 is not ported
issue: https://example.org/issues/12
until: 2099-03-01

</skipped></testcase>
<testcase classname="qa.test_ops" name="test_rounding" time="0.000370" group="qa/test_ops.py::test_rounding"><skipped type="expected-failure" message="Platform MetaX: Rounds the other way">pattern: qa/test_ops.py::test_rounding
reason: Rounds the other way

Failed: 0.5 became 1
0.5 became 1</skipped></testcase>
<testcase classname="qa.test_ops" name="test_old" time="0.000361" group="qa/test_ops.py::test_old"><skipped type="pytest.skip" message="needs a newer driver">qa/test_ops.py:6: needs a newer driver</skipped></testcase>
<testcase classname="qa.test_ops" name="test_racy" time="0.000377" group="qa/test_ops.py::test_racy"><flakyFailure type="" message="Failed: lost the race"><stackTrace>lost the race</stackTrace></flakyFailure></testcase>
</testsuite>
<testsuite name="metax part 2 of 2" tests="0" failures="0" errors="0" skipped="0" time="0.000">
<properties>
<property name="platform" value="metax"/>
<property name="proctor_format" value="1"/>
<property name="proctor_part_format" value="1"/>
<property name="plan" value="491b871592cc9fc8"/>
<property name="number" value="2"/>
<property name="count" value="2"/>
<property name="step" value="//qa:ops"/>
</properties>
</testsuite>
</testsuites>
