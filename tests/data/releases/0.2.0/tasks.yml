prices:
  scripted:
    input: 1
    output: 5
repeat: 2
tasks:
- area: bugfix
  id: calc
  prompt: Fix add.
  sandbox: ./sandboxes/calc
  verify: python3 -m unittest test_add test_sub
  services:
    clock: {command: sleep 600, ready: "true"}
- area: analysis
  id: why
  prompt: Why does add fail?
  sandbox: ./sandboxes/calc
  verify: manual
