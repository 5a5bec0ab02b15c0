# Every key that context-bus 0.2.1 writes or documents.
workspace: ~/agent

models:
  primary:
    name: opus
    cli: claude            # the program
    usage_check: session_status
  secondary: codex
  tertiary: {name: gemini, cli: gemini, usage_check: none, enabled: false}
  local:
    name: llama3.1:8b
    provider: ollama
    endpoint: http://localhost:11434
    enabled: false

thresholds:
  switch_to_secondary: 92
  switch_back: 40
  min_switch_interval: 120
  proactive_summary: 80

notifications:
  enabled: true
  channel: telegram        # where to
  telegram:
    chat_id: ""            # fill this in
    # the token comes from the environment
  discord:
    webhook_url: ""
  events:
    on_threshold_warning: false

safety:
  wait_if_busy: true
  max_wait_heartbeats: 4
  max_handoff_age_minutes: 5
  max_handoff_age_seconds: 300
  max_wait_seconds: 60
  offline_abort_minutes: 30
  require_handoff_ready: true
  retry_on_incomplete: true

paths:
  context_dir: ~/.context-bus
  workspace_files:
    - AGENTS.md
    - memory/*.md
  handoff_includes: [handoff.json]

monitor: {interval_normal: 300}
integrations:
  qmd: {enabled: true, top_k: 3}
advanced:
  logging: {level: debug}
