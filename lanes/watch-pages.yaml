description: Report what changed on the web pages that you name. It asks no model when nothing has.
kind: agent
schedule: "30 5 * * *"
reversibility: R0
landing: inbox
sites: [https://docs.example.com]   # The pages' origins, and any that they load their text from.
each:
  pages:
    - https://docs.example.com/changelog
tools: [open_page]
max_pending: 10
budget: {time: 30m, turns: 8}
prompt: >-
  Below is what changed on one web page: the lines that were removed and added, with some unchanged lines around them.
  Report it to someone who follows that page. Start with one sentence that says what matters most. Then take each
  change in turn: say in your own words what is new, gone or different, and quote the page's words for it exactly, on a
  line of its own that starts with >. Leave the labels REMOVED and ADDED out of a quotation, and quote no more than a
  sentence or two. If only a date, a counter or the like has changed, say so in one sentence, and quote it. Open the
  page only if a change makes no sense without the rest. Give no advice, and do not guess at reasons.
gates: [citations]
