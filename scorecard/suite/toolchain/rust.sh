# The steps of a Rust project's set-up.

# CHANNEL. Names a toolchain for all later commands, so that rustup never looks for one on the network.
choose_rust() {
  command -v rustup >/dev/null || return 0
  installed=$(cd "$scratch" && rustup toolchain list)
  chosen=$(echo "$installed" | awk -v start="$1-" 'index($1, start) == 1 { print $1; exit }')
  if [ -z "$chosen" ]; then
    # The official image calls its stable toolchain by its number.
    case "$(cd "$scratch" && rustc --version) $1" in
      *nightly*" stable") ;;
      *" stable" | "rustc $1"[.\ ]*) chosen=$(echo "$installed" | awk '/default/ { print $1; exit }') ;;
    esac
  fi
  if [ -z "$chosen" ]; then
    chosen=$1
    keep_variable RUSTUP_HOME "$HOME/.rustup"
    if ! rustup toolchain install "$1" --profile minimal --no-self-update; then
      echo "The project asks for the Rust toolchain $1, which is not here and could not be downloaded."
      return 1
    fi
  fi
  keep_variable RUSTUP_TOOLCHAIN "$chosen"
}

# PACKAGE... Builds the dependencies, and then removes what was built of the empty stand-ins for these packages.
warm_rust() {
  cargo test --workspace --no-run || true
  for package; do
    if cargo pkgid --offline "$package" >/dev/null 2>&1 || ls target/debug/.fingerprint/"$package"-* >/dev/null 2>&1; then
      cargo clean --offline --package "$package" || rm -rf target
    fi
  done
  rm -rf target/debug/incremental
}
