# shellcheck shell=sh
sc_shim cargo cargo
