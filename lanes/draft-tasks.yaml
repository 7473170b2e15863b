description: Suggest follow-up tasks from recent commits. Each must name the commit that it comes from.
kind: transform
schedule: "0 6 * * 1-5"
repo: ~/src/widget
reversibility: R0
landing: inbox
prepare: [scripts/recent-commits, "15"]
format: json
schema: gates/task-schema/tasks.json
prompt: >-
  These are a project's recent commits. Draft up to five tasks that they leave open, such as a missing test or
  an outdated doc. For each, copy the hash of the commit that suggests it.
gates: [task-schema, citations]
