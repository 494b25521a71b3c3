# shellcheck shell=sh
# A shim, since `-json` in GOFLAGS would change what `go list`, `go vet` and `go env` print.
sc_shim go go
