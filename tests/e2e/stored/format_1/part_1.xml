<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="proctor" tests="2" failures="0" errors="0" time="0.376">                                              
<testsuite name="//qa:again" tests="1" failures="0" errors="0" skipped="0" time="0.374" timestamp="2026-12-26T05:09:18.975958+00:00" hostname="vm">
<properties>
<property name="label" value="//qa:again"/>
<property name="platform" value="metax"/>
<property name="framework" value="pytest"/>
<property name="repeat" value="PLATFORM=metax bazel test //qa:again"/>
<property name="repeat_filter" value="--test_filter="/>
<property name="deselected" value="qa/test_ops.py::test_fp8"/>
<property name="deselected" value="qa/test_ops.py::test_rounding"/>
<property name="proctor_format" value="1"/>
</properties>
<testcase classname="qa.test_ops" name="test_add" time="0.000384" group="qa/test_ops.py::test_add"/>
</testsuite>
<testsuite name="//qa:perf" tests="1" failures="0" errors="0" skipped="1" time="0.002" timestamp="2026-12-26T05:09:18.946853+00:00" hostname="vm">
<properties>
<property name="label" value="//qa:perf"/>
<property name="platform" value="metax"/>
<property name="framework" value="command"/>
<property name="repeat" value="PLATFORM=metax bazel test //qa:perf"/>
<property name="proctor_format" value="1"/>
</properties>
<testcase classname="//qa:perf" name="perf" time="0.001266" group="//qa:perf"><skipped type="soft-failure" message="the command exited with code 1"></skipped></testcase>
</testsuite>
<testsuite name="metax part 1 of 2" tests="0" failures="0" errors="0" skipped="0" time="0.000">
<properties>
<property name="platform" value="metax"/>
<property name="proctor_format" value="1"/>
<property name="proctor_part_format" value="1"/>
<property name="plan" value="491b871592cc9fc8"/>
<property name="number" value="1"/>
<property name="count" value="2"/>
<property name="step" value="//qa:again"/>
<property name="step" value="//qa:perf"/>
</properties>
</testsuite>
</testsuites>
