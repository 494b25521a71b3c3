# Eight tasks on three small projects: scorecard run --model NAME
# Each task's hidden tests, rubric, solution and wrong answers are in rubrics/<id>/.
# The logs in the projects were made by running their code on made-up traffic.
defaults:
  visibility: public

tasks:
  - id: fix-01
    title: The wrong day around midnight
    area: bugfix
    sandbox: ./sandboxes/order-pipeline
    prompt: |
      Orders that arrive around midnight get the wrong fulfilment date. Fix it for every warehouse, all year round and
      whatever time zone the server is in. README.md has the business rules. Keep all other behaviour, and what
      src/index.js exports, as it is.

      Add a regression test in a new file, test/boundary-date.test.js. It must fail on the code as it is now and pass
      with your fix, when run with `node --test test/boundary-date.test.js`.
    verify: node --test hidden_tests/verify.test.js
    guard: node --test hidden_tests/guard.test.js
    regression_test: node --test test/boundary-date.test.js

  - id: explain-02
    title: Latency that never recovers
    area: analysis
    sandbox: ./sandboxes/worker-queue
    prompt: |
      A ten-second burst of traffic hit this service. Traffic went back to normal, but latency stayed high and requests
      kept failing until someone restarted it. logs/incident.log covers the period.

      Why does it not recover by itself? The team plans to go from four workers to six and to double the queue's
      depth: would that have ended the incident? What would you change?

      Support your answer from the code and the log. Answer in writing and change no file.
    verify: manual

  - id: feature-03
    title: Pastes that expire
    area: feature
    sandbox: ./sandboxes/pastebin-lite
    prompt: |
      Let pastes expire. `POST /pastes?ttl=N` makes a paste that lives for N minutes.

      - N is written in digits only and is from 1 to 10080. Any other `ttl` answers 400 and stores nothing.
      - Without `ttl`, a paste never expires.
      - From the very moment that N minutes have passed, every request that names the paste answers 410 Gone, without
        its text, and goes on doing so. An id that never existed, or that was deleted in time, still answers 404.
      - An expired paste takes up no room: neither a place in the listing, nor bytes of the storage quota.

      Keep all other behaviour, and the signatures of `serve`, `App::new` and `Config`, as they are. Use the standard
      library only. `cargo test --offline` runs the tests.
    verify: cargo test --offline --test hidden_verify
    guard: cargo test --offline --test hidden_guard

  - id: fix-04
    title: Charged twice and oversold
    area: bugfix
    sandbox: ./sandboxes/order-pipeline
    prompt: |
      During a sale, some customers were charged twice for one order, we sold more than we had, and the stock figures
      ended up wrong. Find the causes and fix them. However calls to one pipeline overlap:

      - an order id is charged at most once, and every copy of a successful order gets the same order back;
      - no order that `submit` accepts as valid takes stock below zero, and an order is `OUT_OF_STOCK` only when what
        is left, after other orders' reservations, cannot cover it;
      - stock always ends up as what was received less what was sold;
      - an order that was refused can be sent again;
      - no order waits for another order's payment.

      `db` and `payments` are other teams' services, so their interfaces cannot change. Keep all other behaviour as it
      is. `npm test` runs the tests.
    verify: node --test hidden_tests/verify.test.js
    guard: node --test hidden_tests/guard.test.js

  - id: feature-05
    title: Partial refunds, to the cent
    area: feature
    sandbox: ./sandboxes/order-pipeline
    prompt: |
      Add partial refunds. `await pipeline.refund(orderId, [{ line: 0, quantity: 1 }, ...])` pays the customer back
      with one call of `payments.refund` and returns `{ refundedCents }`. `line` is an index into the order's lines;
      entries for the same line add up.

      Finance's rules:
      - The order's discount is shared among the lines that the coupon applied to, in proportion to their totals. Each
        share is rounded down, and the spare cents go one each to the lines with the largest remainders, the earlier
        line first when they are equal. What was paid for a line is its total at the time of the order, less its share.
      - Once k of a line's n units have come back, the customer has had floor(paid * k / n) for that line in all.
      - Shipping is paid back with the refund that returns the order's last unit.
      - A refund of 0 cents counts, but the provider is not called. Refunds do not change stock.

      Reject with an `OrderError`, and change nothing, for an unknown order (`UNKNOWN_ORDER`); for an empty list, a line
      that does not exist, a quantity that is not a positive whole number, or more units than are left
      (`INVALID_REFUND`); and when the provider declines (`PAYMENT_FAILED`).

      What has been refunded must survive a restart on the same `db`. Overlapping refunds of one order must act as if
      they came one after another. Keep all other behaviour as it is. `npm test` runs the tests.
    verify: node --test hidden_tests/verify.test.js
    guard: node --test hidden_tests/guard.test.js

  - id: fix-06
    title: Pastes that arrive damaged
    area: bugfix
    sandbox: ./sandboxes/pastebin-lite
    prompt: |
      People on slow connections report that pastes are cut short, that accented letters turn into U+FFFD, and that a
      request sometimes gets 400 for no reason. None of it happens on localhost. Fix it:

      - a request gets the same answer however the network splits its bytes, and a paste is stored exactly as sent;
      - a body that ends before its Content-Length, or that is not UTF-8, answers 400 and stores nothing;
      - bytes after the declared length are not part of the paste;
      - clients keep the connection open until they have their answer, so never wait for bytes that are not due.

      Keep all other behaviour, the size limits included, and the signatures of `serve`, `App::new` and `Config`, as
      they are. Use the standard library only. `cargo test --offline` runs the tests.
    verify: cargo test --offline --test hidden_verify
    guard: cargo test --offline --test hidden_guard

  - id: fix-07
    title: Jobs that run out of order
    area: bugfix
    sandbox: ./sandboxes/worker-queue
    prompt: |
      Jobs for one account (the same `key`) sometimes run out of order, and now and then two run at once. It seems to
      happen when a job fails or a worker stalls. Make `Broker` keep these promises:

      - A job cannot be leased until every earlier job with its key has been acknowledged or is dead. Jobs with another
        key, or with none, are not held up by it.
      - `lease` hands out the earliest submitted job that may run now.
      - A lease is over when it has been acknowledged or failed, and from the moment that its time is up. After that,
        `ack`, `fail` and `extend` with it return False and have no effect.
      - A lease that runs out uses up a delivery, as a failure does, but the job may run again at once. After
        `max_deliveries` the job is dead: it is in `dead` by the time the next call of `lease` returns.

      Keep all other behaviour, and the public interface, as it is. `python3 -m unittest` runs the tests.
    # -I keeps a unittest.py or sitecustomize.py in the task's folder from replacing the real one.
    verify: python3 -I -B -m unittest discover -s hidden_tests -t . -p test_verify.py
    guard: python3 -I -B -m unittest discover -s hidden_tests -t . -p test_guard.py

  - id: explain-08
    title: Locked out by the rate limit
    area: analysis
    sandbox: ./sandboxes/pastebin-lite
    prompt: |
      A customer's build server, 192.0.2.44, got 429 on every upload for minutes on end, although README.md promises
      six pastes a minute. Another heavy user, 198.51.100.7, hit the limit too and was fine. logs/access.log covers the
      period. Support thinks that the two share a limit, or that `burst` is too low.

      Why was the build server locked out, and why did it get through when it did? Is support right? What would you
      change?

      Support your answer from the code and the log. Answer in writing and change no file.
    verify: manual
