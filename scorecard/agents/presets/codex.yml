# Codex. It is a static program, so only the install needs Node.
speaks: [openai-responses]
report: codex
version: "0.177.3"
install: |
  platform=$(node -p 'process.platform + "-" + process.arch')
  npm install --prefix download --ignore-scripts --no-audit --no-fund "@openai/codex@$SCORECARD_AGENT_VERSION"
  mv download/node_modules/@openai/codex-"$platform"/vendor/* codex
  rm -rf download codex/codex-resources/voice
  codex/bin/codex --version | cut -d ' ' -f 2 >VERSION
command: |
  export CODEX_HOME="$SCORECARD_STATE"
  cat >"$CODEX_HOME/config.toml" <<END
  model_provider = "scorecard"
  web_search = "disabled"
  allow_login_shell = false  # a login shell would drop the PATH of the task's image and setup
  check_for_update_on_startup = false
  analytics.enabled = false
  feedback.enabled = false
  otel.metrics_exporter = "none"

  [model_providers.scorecard]
  name = "scorecard"
  base_url = "$SCORECARD_API_BASE/v1"
  env_key = "SCORECARD_API_KEY"
  wire_api = "responses"
  stream_idle_timeout_ms = 3600000
  END
  exec "$SCORECARD_TOOLS/codex/bin/codex" exec --json --skip-git-repo-check --model "$SCORECARD_MODEL" \
    --dangerously-bypass-approvals-and-sandbox - <"$SCORECARD_PROMPT_FILE"
