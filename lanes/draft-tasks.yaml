description: Suggest follow-up tasks from recent commits. Those that you accept are done by do-tasks.
kind: transform
schedule: "0 6 * * 1-5"
repo: ~/src/widget
reversibility: R0
landing: inbox
prepare: [scripts/recent-commits, "12", --diffs, "48000"]
format: json
schema: gates/task-schema/tasks.json
only_new: true
prompt: >-
  Below are a project's recent commits with their diffs, newest first. Draft up to five tasks that they leave open,
  such as a changed branch that no test runs, a doc that no longer matches, or a like case that was missed. What a
  commit has already done is no task. Each task must be small enough for one change, and clear to someone who has only
  its words. Its title says what to do, and to which function or file. Its why says what in the diff shows the need.
  Name only files that you were shown, and copy the hash of the commit. A few good tasks, or none, are better than five.
gates: [task-schema, citations]
