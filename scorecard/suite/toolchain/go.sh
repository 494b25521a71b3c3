# The steps of a Go project's set-up.

# FLAGS PACKAGE... Compiles and vets packages as `go test` would, through a test that only imports them.
warm_go() {
  flags=$1
  shift
  [ -f go.mod ] || { cd "$scratch" && go mod init warm; }
  usable='{{if not (or .Error .DepsErrors (eq .Name "main"))}}import _ "{{.ImportPath}}"{{end}}'
  mkdir scorecardwarm
  { echo 'package scorecardwarm'; go list -e -f "$usable" "$@" || true; } >"$scratch/imports"
  cp "$scratch/imports" scorecardwarm/warm_test.go
  go test $flags ./scorecardwarm || true
  rm -rf scorecardwarm
}

# NAME. Makes a module of a commit from before modules, in the version of the language that it was written for.
make_go_module() {
  go mod init "$1"
  go mod edit -go=1.11
  # Only a module that the tests need may fail the set-up, and tidy looks for those of every platform.
  go mod tidy -e 2>"$scratch/complaints"
  go list -deps -test ./... >/dev/null || { cat "$scratch/complaints" && return 1; }
}
