# shellcheck shell=sh disable=SC2154
# An empty entry in this list stands for PHP's usual folder of settings.
export PHP_INI_SCAN_DIR="${PHP_INI_SCAN_DIR:-}:$sc_hooks/php"
