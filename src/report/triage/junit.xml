<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="faultlab triage" tests="{{ cases.len() }}" failures="{{ failures }}" errors="0">
  <testsuite name="{{ name }}" tests="{{ cases.len() }}" failures="{{ failures }}" errors="0" skipped="{{ skipped }}">
    {%- for (title, outcome) in cases %}
    <testcase classname="{{ name }}" name="{{ title }}">
      {%- match outcome %}
      {%- when Outcome::Passed %}
      {%- when Outcome::Failed(texts) -%}
      <failure type="differs from the baseline" message="{{ texts[0] }}">{{ texts.join("\n") }}</failure>
      {%- when Outcome::Skipped(reason) -%}
      <skipped message="{{ reason }}"/>
      {%- endmatch -%}
    </testcase>
    {%- endfor %}
  </testsuite>
</testsuites>
