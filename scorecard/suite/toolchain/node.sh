# The steps of a Node project's set-up. `$scratch` is a folder that is not kept.

export COREPACK_ENABLE_DOWNLOAD_PROMPT=0

forget_downloads() {
  export npm_config_cache="$scratch/npm" YARN_CACHE_FOLDER="$scratch/yarn" BUN_INSTALL_CACHE_DIR="$scratch/bun"
}

# PACKAGE@VERSION. npm fetches the manager, since Corepack refuses a mirror that does not pass on npm's signatures.
get_manager() {
  (cd "$scratch" && npm install --global --loglevel error "$1")
  hash -r
}

get_classic_yarn() {
  case "$(cd "$scratch" && yarn --version 2>/dev/null)" in
    1.*) [ -z "$(readlink "$(command -v yarn)" | grep corepack)" ] || get_manager yarn@1 ;;
    *) get_manager yarn@1 ;;
  esac
}

# The store would hold a second copy of every package, so it is emptied.
install_with_pnpm() {
  store=$HOME/.local/share/pnpm/store
  mkdir -p "$HOME/.config/pnpm"
  echo "store-dir=$store" >"$HOME/.config/pnpm/rc"
  XDG_CACHE_HOME=$scratch pnpm install --store-dir "$store" --config.strict-dep-builds=false \
    --config.package-import-method=copy --config.engine-strict=false "$@"
  rm -rf "$store"
}

install_with_modern_yarn() {
  [ ! -d .yarn/cache ] || unset YARN_CACHE_FOLDER
  registry=$(cd "$scratch" && npm config get registry)
  grep -qs '^npmRegistryServer' .yarnrc.yml || export YARN_NPM_REGISTRY_SERVER="${YARN_NPM_REGISTRY_SERVER:-$registry}"
  YARN_GLOBAL_FOLDER=$scratch/berry YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install
}

# NAME. A release of the project may hold the fix, so one that came as another package's dependency gives way to it.
replace_release() {
  [ -d node_modules ] || return 0
  find node_modules -type d -path "*node_modules/$1" -prune | while IFS= read -r release; do
    rm -rf "$release"
    ln -s "$PWD" "$release"
  done
}

# MODE FOLDER PACKAGE... Adds packages to a start, beside what any manager installed, and changes no manifest.
add_node_packages() {
  mode=$1 folder=$2
  shift 2
  mkdir -p "$folder/node_modules/.bin"
  added=$(mktemp -d "$PWD/$folder/node_modules/.added-XXXXXX")
  chmod 755 "$added"
  echo '{}' >"$added/package.json"
  [ ! -f .npmrc ] || cp .npmrc "$added/"
  scripts=true
  [ "$mode" != trusted ] || scripts=false
  (cd "$added" && npm install --loglevel error --no-package-lock --legacy-peer-deps --fetch-retries 1 \
    --ignore-scripts=$scripts -- "$@")
  for name in $(cd "$added" && node -p 'Object.keys(require("./package.json").dependencies).join(" ")'); do
    rm -rf "$folder/node_modules/$name"
    mkdir -p "$(dirname "$folder/node_modules/$name")"
    ln -s "$added/node_modules/$name" "$folder/node_modules/$name"
  done
  if [ "$mode" = trusted ] && [ -d "$added/node_modules/.bin" ]; then
    ln -sf "$added"/node_modules/.bin/* "$folder/node_modules/.bin/"
  fi
}
