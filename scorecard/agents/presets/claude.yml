# Claude Code. It is one native program, so only the install needs Node.
speaks: [anthropic]
report: claude
version: "2.1.358"
install: |
  package=@anthropic-ai/claude-code-$(node -p 'process.platform + "-" + process.arch')
  npm install --prefix download --ignore-scripts --no-audit --no-fund "$package@$SCORECARD_AGENT_VERSION"
  mv "download/node_modules/$package/claude" claude
  rm -rf download
  ./claude --version | cut -d ' ' -f 1 >VERSION
env:
  IS_SANDBOX: "1"  # without it, root may not skip the permission prompts
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
  DISABLE_AUTOUPDATER: "1"
  DISABLE_ERROR_REPORTING: "1"
  DISABLE_TELEMETRY: "1"
  API_TIMEOUT_MS: "3600000"  # the gateway may be waiting out a rate limit
command: |
  export CLAUDE_CONFIG_DIR="$SCORECARD_STATE"
  export ANTHROPIC_BASE_URL="$SCORECARD_API_BASE" ANTHROPIC_API_KEY="$SCORECARD_API_KEY"
  exec "$SCORECARD_TOOLS/claude" --print --model "$SCORECARD_MODEL" --output-format stream-json --verbose \
    --dangerously-skip-permissions --disallowedTools WebSearch,WebFetch <"$SCORECARD_PROMPT_FILE"
