description: Translate Markdown and MDX into Simplified Chinese.
kind: transform
schedule: "30 2 * * *"
repo: ~/docs
reversibility: R1
landing: proposal
inputs: ["*.md", "*.mdx", "*.markdown", "*.MD", "!translations/**", "!**/.*/**"]
output: "translations/zh-CN/{path}"
format: markdown
prompt: >-
  Translate these parts of a document into Simplified Chinese.
  Keep numbers in digits, and keep product names as they are.
gates: [translation, preserves]
budget: {time: 1h, attempts: 5, tokens: 2000000}
