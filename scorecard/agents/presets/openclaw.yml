# OpenClaw, with a Node of its own that stays off the task's PATH.
speaks: [anthropic, openai-responses, openai-chat]
report: openclaw
version: "2026.9.6"
install: |
  node=node-$(node -p 'process.platform + "-" + process.arch')
  npm install --prefix download --ignore-scripts --no-audit --no-fund "$node@24.21.0"
  mkdir -p node/bin
  mv "download/node_modules/$node/bin/node" node/bin
  rm -rf download
  export PATH="$PWD/node/bin:$PATH"
  npm install --prefix openclaw --ignore-scripts --no-audit --no-fund "openclaw@$SCORECARD_AGENT_VERSION"
  node openclaw/node_modules/.bin/openclaw --version | cut -d ' ' -f 2 >VERSION
env:
  DO_NOT_TRACK: "1"
  OPENCLAW_DISABLE_BONJOUR: "1"
  OPENCLAW_NO_AUTO_UPDATE: "1"
  OPENCLAW_OFFLINE: "1"
command: |
  case $SCORECARD_API in
    anthropic) api=anthropic-messages base=$SCORECARD_API_BASE ;;
    openai-responses) api=openai-responses base=$SCORECARD_API_BASE/v1 ;;
    openai-chat) api=openai-completions base=$SCORECARD_API_BASE/v1 ;;
  esac
  # Its commands would otherwise find the system's tools before those of the task's image and setup.
  path=$("$SCORECARD_TOOLS/node/bin/node" -p 'JSON.stringify(process.env.PATH.split(":"))')
  export OPENCLAW_STATE_DIR="$SCORECARD_STATE"
  cat >"$SCORECARD_STATE/config.json" <<END
  {
    "models": {
      "providers": {
        "scorecard": {
          "api": "$api",
          "baseUrl": "$base",
          "apiKey": "$SCORECARD_API_KEY",
          "timeoutSeconds": 3600,
          "models": [{"id": "$SCORECARD_MODEL", "name": "$SCORECARD_MODEL"}]
        }
      },
      "catalogRefresh": {"enabled": false}
    },
    "update": {"checkOnStart": false},
    "tools": {"deny": ["web_search", "web_fetch", "browser"], "exec": {"pathPrepend": $path}}
  }
  END
  exec "$SCORECARD_TOOLS/node/bin/node" "$SCORECARD_TOOLS/openclaw/node_modules/.bin/openclaw" agent exec --json \
    --config "$SCORECARD_STATE/config.json" --state-dir "$SCORECARD_STATE" --cwd "$PWD" --timeout 86400 \
    --model "scorecard/$SCORECARD_MODEL" --message-file "$SCORECARD_PROMPT_FILE"
