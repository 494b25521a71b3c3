prices:
  scripted:
    input: 1
    output: 5
repeat: 2
tasks:
- area: bugfix
  guard: python3 -m unittest test_sub
  id: calc
  prompt: Fix add.
  sandbox: ./sandboxes/calc
  verify: python3 -m unittest test_add
- area: analysis
  id: why
  prompt: Why does add fail?
  sandbox: ./sandboxes/calc
  verify: manual
