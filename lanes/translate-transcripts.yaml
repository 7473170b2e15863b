description: Translate subtitles into Simplified Chinese.
kind: transform
schedule: "0 2 * * *"
repo: ~/transcripts
reversibility: R1
landing: proposal
inputs: ["*.srt", "*.vtt", "*.SRT", "*.VTT", "!translations/**"]
output: "translations/zh-CN/{path}"
format: subtitles
prompt: >-
  Translate these subtitles into Simplified Chinese.
  Keep numbers in digits, and keep links, code and product names as they are.
gates: [subtitles, preserves]
budget: {time: 1h, attempts: 5, tokens: 2000000}
