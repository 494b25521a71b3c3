# Gemini CLI, with a Node of its own that stays off the task's PATH.
speaks: [gemini]
report: gemini
version: "0.72.0"
install: |
  node=node-$(node -p 'process.platform + "-" + process.arch')
  npm install --prefix download --ignore-scripts --no-audit --no-fund "$node@24.21.0"
  mkdir -p node/bin
  mv "download/node_modules/$node/bin/node" node/bin
  rm -rf download
  export PATH="$PWD/node/bin:$PATH"
  npm install --prefix gemini --ignore-scripts --no-audit --no-fund "@google/gemini-cli@$SCORECARD_AGENT_VERSION"
  node gemini/node_modules/.bin/gemini --version >VERSION
command: |
  export GEMINI_CLI_HOME="$SCORECARD_STATE"
  export GOOGLE_GEMINI_BASE_URL="$SCORECARD_API_BASE" GEMINI_API_KEY="$SCORECARD_API_KEY"
  mkdir -p "$GEMINI_CLI_HOME/.gemini"
  cat >"$GEMINI_CLI_HOME/.gemini/settings.json" <<END
  {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "tools": {"exclude": ["google_web_search", "web_fetch"]},
    "privacy": {"usageStatisticsEnabled": false},
    "telemetry": {"enabled": false},
    "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
  }
  END
  exec "$SCORECARD_TOOLS/node/bin/node" "$SCORECARD_TOOLS/gemini/node_modules/.bin/gemini" --model "$SCORECARD_MODEL" \
    --skip-trust --approval-mode yolo --output-format stream-json <"$SCORECARD_PROMPT_FILE"
