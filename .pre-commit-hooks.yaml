- id: harness-check
  name: harness check
  description: Hold the lanes to the launch gate.
  entry: harness check
  language: python
  files: (^|/)(harness\.yaml$|lanes/|gates/|scripts/)
  require_serial: true
