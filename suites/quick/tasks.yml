# Ten small bugs in standard-library Python: scorecard run --suite builtin:quick --model NAME
# Each task's hidden tests, solution and wrong answers are in rubrics/<id>/.
defaults:
  area: bugfix
  visibility: public
  # -I keeps a unittest.py or sitecustomize.py in the task's folder from replacing the real one.
  verify: python3 -I -B -m unittest discover -s hidden_tests -t . -p test_verify.py
  guard: python3 -I -B -m unittest discover -s hidden_tests -t . -p test_guard.py

tasks:
  - id: div-by-zero
    title: Division by zero
    sandbox: ./sandboxes/campaigns
    prompt: |
      `summary` in campaigns.py crashes for a campaign that has no visits or no conversions yet. With no visits,
      `conversion_rate` should be 0.0. With no conversions, `cost_per_conversion` should be None, and the summary
      should read like "Spring: 0.0% converted, n/a each".
      Keep all other behaviour as it is. `python3 -m unittest` runs the tests.

  - id: off-by-one
    title: Off by one
    sandbox: ./sandboxes/pagination
    prompt: |
      With 20 results at 10 a page, the footer from pagination.py says "Page 1 of 3" and the third page is blank.
      There should be no blank page after the last result, whatever the page size.
      Keep all other behaviour as it is. `python3 -m unittest` runs the tests.

  - id: percentage
    title: Percentage maths
    sandbox: ./sandboxes/trends
    prompt: |
      Revenue went from 80 to 100, and trends.py reports "up 20.0%" where it should say "up 25.0%". Falls are wrong
      too, and a fall to 0 crashes. Fix `percent_change`.
      Keep all other behaviour as it is. `python3 -m unittest` runs the tests.

  - id: tax-rounding
    title: Tax rounding
    sandbox: ./sandboxes/receipts
    prompt: |
      Some receipts are a cent out: 5% tax on 250 cents comes to 12, and the tax office expects 13. In tax.py, tax of
      exactly half a cent must round away from zero, for sales and refunds and at any rate.
      Keep all other behaviour as it is. `python3 -m unittest` runs the tests.

  - id: nullable-relation
    title: A nullable relation
    sandbox: ./sandboxes/helpdesk
    prompt: |
      The help desk's board (board.py) crashes as soon as a ticket has no assignee. Such a ticket should be listed
      like "#7 Printer jam - unassigned", and should count towards nobody's workload.
      Keep all other behaviour as it is. `python3 -m unittest` runs the tests.

  - id: cross-file
    title: A bug across two files
    sandbox: ./sandboxes/parcels
    prompt: |
      `shipping.quote` asks 52900 cents to post one mug. It should ask 550: the base fee, plus one started kilogram.
      Other orders are just as far out. Find the cause and fix it.
      Keep all other behaviour as it is. `python3 -m unittest` runs the tests.

  - id: empty-list
    title: An empty list
    sandbox: ./sandboxes/latency
    prompt: |
      The report in latency.py crashes when an endpoint had no requests. `summarize([])` should give a count of 0 with
      None for the median and the worst time, and the endpoint's line in the report should read like
      "/health: no requests".
      Keep all other behaviour as it is. `python3 -m unittest` runs the tests.

  - id: slug
    title: A slug
    sandbox: ./sandboxes/permalinks
    prompt: |
      `slugify` in slugs.py turns "Hello, World!" into "hello--world-". Words should be joined by one hyphen, with none
      at either end. A title with no letters or digits should give "untitled", as an empty one does.
      Keep all other behaviour as it is. `python3 -m unittest` runs the tests.

  - id: enum-case
    title: A missing enum case
    sandbox: ./sandboxes/order-tracking
    prompt: |
      The tracking page (tracking.py) crashes for an order that was returned. Its label should be "Returned to us",
      and it belongs under past orders, not current ones.
      Keep all other behaviour as it is. `python3 -m unittest` runs the tests.

  - id: base-case
    title: A recursion's base case
    sandbox: ./sandboxes/file-browser
    prompt: |
      `trail("docs/api")` in breadcrumbs.py raises RecursionError. A relative path should give its trail too, here
      ["docs", "docs/api"], and the empty path should give an empty list.
      Keep all other behaviour as it is. `python3 -m unittest` runs the tests.
