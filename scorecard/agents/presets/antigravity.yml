# Antigravity CLI, written from its published flags and events. Its installer takes no version: it gives the newest.
notice: >-
  The antigravity agent has not been run for real: it was tested only against a stand-in for Google's program.
  Read a transcript before you trust its results.
speaks: [gemini]
report: antigravity
install: |
  curl -fsSL https://antigravity.google/cli/install.sh | bash
  cp "$HOME/.local/bin/agy" agy
  ./agy --version >VERSION
env:
  AGY_CLI_DISABLE_AUTO_UPDATE: "true"
command: |
  export GOOGLE_GEMINI_BASE_URL="$SCORECARD_API_BASE" GEMINI_API_KEY="$SCORECARD_API_KEY"
  mkdir -p "$HOME/.gemini/antigravity-cli"
  echo '{"modelProvider": "gemini"}' >"$HOME/.gemini/antigravity-cli/settings.json"
  exec "$SCORECARD_TOOLS/agy" --dangerously-skip-permissions --print-timeout 24h --output-format stream-json \
    --model "$SCORECARD_MODEL" --prompt="$SCORECARD_PROMPT"
