# What the steps of every set-up may use.

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# NAME VALUE. Sets a variable here and for every later command in the task's sandboxes.
keep_variable() {
  export "$1=$2"
  echo "export $1='$2'" >>"$HOME/.scorecard-variables"
}

# COMMAND... Runs in a copy of the task's folder, so that only what it writes in $HOME is kept.
in_a_copy() {
  cp -R . "$scratch/copy"
  (cd "$scratch/copy" && "$@")
}
