# Turns the events of `go test -json` back into its usual text. `style` is brief, verbose or json.

function field(name,    start, rest) {
  start = index($0, "\"" name "\":\"")
  if (!start) return ""
  rest = substr($0, start + length(name) + 4)
  gsub(/\\\\/, "\001", rest)
  gsub(/\\"/, "\002", rest)
  return substr(rest, 1, index(rest, "\"") - 1)
}

function plain(text,    count, parts, part) {
  gsub(/\\n/, "\n", text); gsub(/\\t/, "\t", text); gsub(/\\r/, "\r", text); gsub(/\\u001b/, "\033", text)
  gsub(/\\u003c/, "<", text); gsub(/\\u003e/, ">", text); gsub(/\\u0026/, "\\&", text); gsub(/\002/, "\"", text)
  count = split(text, parts, "\001")
  text = parts[1]
  for (part = 2; part <= count; part++) text = text "\\" parts[part]
  return text
}

# Prints a package's lines. Unless verbose, it leaves out what belongs to tests that did not fail.
function show(package, failed,    line, key) {
  for (line = 1; line <= lines[package]; line++) {
    key = package SUBSEP line
    if (style == "verbose" || line == lines[package] || (failed && !((package, owner[key]) in fine))) {
      if (style == "verbose" || output[key] !~ /^=== (RUN|PAUSE|CONT|NAME)/) printf "%s", output[key]
    }
    delete output[key]
    delete owner[key]
  }
  lines[package] = 0
  fflush()
}

style == "json" || !/^[{]"(Time|ImportPath|Action)":/ { print; next }
{ action = field("Action"); package = field("Package"); test = field("Test") }
action == "build-output" { printf "%s", plain(field("Output")) | "cat >&2"; next }
action == "build-fail" { close("cat >&2"); next }
action == "output" {
  lines[package]++
  output[package, lines[package]] = plain(field("Output"))
  owner[package, lines[package]] = test
}
test != "" && (action == "pass" || action == "skip") { fine[package, test] = 1 }
test == "" && (action == "pass" || action == "skip" || action == "fail") { show(package, action == "fail") }
action == "fail" { any_failed = 1 }
END {
  for (package in lines) show(package, 1)
  if (any_failed && style != "json") print "FAIL"
}
